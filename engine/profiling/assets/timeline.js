// Zooms and scrolls the timeline, and keeps the reader's place in it.

class Timeline {
  constructor(profile) {
    Object.assign(this, { profile, element: byId("timeline"), view: byId("timeline").parentElement });
  }

  // In pixels: the column of names, the room beside it, and the whole frame at this zoom.
  measure() {
    this.names = parseFloat(getComputedStyle(this.element).getPropertyValue("--names"));
    this.room = this.view.clientWidth - this.names;
    this.width = this.room * 2 ** byId("zoom").valueAsNumber;
  }

  draw(frame) {
    this.frame = frame;
    this.measure();
    styled(this.element, { width: `${this.names + this.width}px` });
    this.element.replaceChildren(...timelineRows(frame, this.profile, this.width));
  }

  // The selected task stays where it is if it is in view. Otherwise the middle of the view does.
  zoom(taskName) {
    const [start, end] = this.extentOf(taskName) ?? [];
    const middle = (start + end) / 2 - this.view.scrollLeft;
    const anchor = middle >= 0 && middle <= this.room ? middle : this.room / 2;
    const share = (this.view.scrollLeft + anchor) / this.width;
    this.draw(this.frame);
    this.view.scrollLeft = share * this.width - anchor;
  }

  reveal(taskName) {
    const [start, end] = this.extentOf(taskName) ?? [];
    if (end < this.view.scrollLeft || start > this.view.scrollLeft + this.room) this.view.scrollLeft = start - this.room / 3;
  }

  extentOf(taskName) {
    const task = tasksOf(this.frame).get(taskName);
    return task && [task.host.start, endOf(task.device ?? task.host)].map((time) => (time / this.frame.total) * this.width);
  }
}
