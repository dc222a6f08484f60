// The chart of frame times: which frames are in view, and what the pointer does there.

const CHART_FOOTER = 22;
const FEWEST_IN_VIEW = 10;
const SHORTEST_DRAG = 6;
const CHART_HINT = "Click a frame, or drag across some to zoom in.";

class FrameChart {
  // `onSelect(position)` is called for a click, and `onView()` once other frames are in view.
  constructor(profile, onSelect, onView) {
    Object.assign(this, { element: byId("frames"), frames: profile.frames, onSelect, onView });
    Object.assign(this, { first: 0, count: this.frames.length, position: 0, dragStart: null });
    this.parts = this.frames.some((frame) => frame.game) ? ["engine", "game"] : ["engine"];
    filled(this.element, { "aria-valuemin": this.frames[0].index, "aria-valuemax": this.frames.at(-1).index }, []);
    this.listen();
  }

  get inView() {
    return this.frames.slice(this.first, this.first + this.count);
  }

  draw() {
    const width = this.element.getBoundingClientRect().width;
    const frames = this.inView;
    this.pitch = width / this.count;
    let bottom = 0;
    const strips = this.parts.map((part) => {
      const strip = drawStrip(part, frames, bottom, { middle: (position) => this.middle(position), pitch: this.pitch, width });
      bottom += STRIP_HEADER + STRIP_HEIGHTS[part];
      return strip;
    });
    const labels = ticks(frames[0].index, frames.at(-1).index, Math.max(1, 60 / this.pitch)).map((index) => {
      const x = this.middle(this.first + index - frames[0].index);
      const anchor = x < 20 ? "start" : x > width - 20 ? "end" : "middle";
      return svg("text", { class: "tick", x, y: bottom + 17, "text-anchor": anchor }, index);
    });
    this.cursor = svg("line", { class: "cursor", y1: STRIP_HEADER - 10, y2: bottom + 5 });
    this.band = svg("rect", { class: "band", y: STRIP_HEADER, height: bottom - STRIP_HEADER });
    filled(this.element, { height: bottom + CHART_FOOTER }, []).replaceChildren(...strips, ...labels, this.cursor, this.band);
    const total = this.frames.length;
    byId("overview").hidden = this.count === total;
    styled(byId("overview").firstChild, { left: percent(this.first / total), width: percent(this.count / total) });
    this.placeCursor();
    this.readOut();
  }

  placeCursor() {
    filled(this.cursor, { x1: this.middle(this.position), x2: this.middle(this.position) }, []);
    this.element.setAttribute("aria-valuenow", this.frames[this.position].index);
  }

  select(position) {
    this.position = position;
    if (position < this.first || position >= this.first + this.count) this.show(position - this.count / 2, this.count);
    this.placeCursor();
  }

  show(first, count) {
    const total = this.frames.length;
    this.count = clamp(Math.round(count), Math.min(FEWEST_IN_VIEW, total), total);
    this.first = clamp(Math.round(first), 0, total - this.count);
    this.draw();
    this.onView();
  }

  // The frame at `position` stays where it is on the screen, or comes to the middle if it was out of view.
  zoom(factor, position = this.position) {
    const share = (position + 0.5 - this.first) / this.count;
    const count = clamp(this.count / factor, FEWEST_IN_VIEW, this.frames.length);
    this.show(position + 0.5 - (share > 0 && share < 1 ? share : 0.5) * count, count);
  }

  middle(position) {
    return (position - this.first + 0.5) * this.pitch;
  }

  positionAt({ clientX }) {
    const x = clientX - this.element.getBoundingClientRect().left;
    return this.first + clamp(Math.floor(x / this.pitch), 0, this.count - 1);
  }

  // Only a spike's own mark leads to it. Anywhere else, the frame is the one under the pointer.
  pointedAt(event) {
    return Number(event.target.dataset.peak ?? this.positionAt(event));
  }

  readOut(position) {
    const frame = this.frames[position];
    const times = frame && this.parts.map((part) => `${part} ${formatTime(frame[part])}`).join(", ");
    byId("readout").textContent = frame ? `Frame ${frame.index}: ${times}${frame.failures.length ? ", failed" : ""}` : CHART_HINT;
    const ends = frame ? [position, this.dragStart?.position ?? position] : [0, 0];
    const width = frame ? Math.max(1, (Math.abs(ends[0] - ends[1]) + 1) * this.pitch) : 0;
    filled(this.band, { x: this.middle(Math.min(...ends)) - this.pitch / 2, width }, []);
  }

  listen() {
    const on = (name, handle) => this.element.addEventListener(name, handle, { passive: false });
    on("pointerdown", (event) => {
      if (event.button) return;
      this.dragStart = { x: event.clientX, position: this.pointedAt(event) };
      this.element.setPointerCapture(event.pointerId);
    });
    on("pointermove", (event) => this.readOut(this.pointedAt(event)));
    on("pointerleave", () => this.readOut());
    on("pointercancel", () => (this.dragStart = null));
    on("pointerup", (event) => this.release(event));
    on("wheel", (event) => this.turnWheel(event));
    for (const name of ["pointerdown", "pointermove"]) byId("overview").addEventListener(name, (event) => this.pan(event));
  }

  release(event) {
    const start = this.dragStart;
    this.dragStart = null;
    if (!start) return;
    const end = this.positionAt(event);
    if (Math.abs(event.clientX - start.x) < SHORTEST_DRAG) this.onSelect(start.position);
    else this.show(Math.min(start.position, end), Math.abs(end - start.position) + 1);
  }

  // A plain turn is left to scroll the page. A pinch on a touchpad arrives with Ctrl.
  turnWheel(event) {
    if (event.ctrlKey || event.metaKey) this.zoom(event.deltaY < 0 ? 1.25 : 0.8, this.positionAt(event));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.show(this.first + event.deltaX / this.pitch, this.count);
    else return;
    event.preventDefault();
  }

  pan(event) {
    if (event.buttons !== 1) return;
    const { left, width } = byId("overview").getBoundingClientRect();
    byId("overview").setPointerCapture(event.pointerId);
    this.show(((event.clientX - left) / width) * this.frames.length - this.count / 2, this.count);
  }
}
