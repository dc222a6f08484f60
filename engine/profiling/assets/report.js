// Keeps the selected frame and task, and shows them in every view.

class Report {
  constructor(profile) {
    const { frames } = profile;
    Object.assign(this, { profile, frames, frame: profile.typical, taskName: null });
    this.stops = stops(frames);
    this.worst = largest(frames, (frame) => frame.engine);
    this.statistics = taskStatistics(frames);
    this.chart = new FrameChart(profile, (position) => this.selectFrame(position), () => this.keepPlace());
    this.timeline = new Timeline(profile);
    filled(byId("number"), { min: frames[0].index, max: frames.at(-1).index }, []);
    byId("typical").textContent = `Typical: ${profile.typical.index}`;
    drawLists(byId("lists"), frames);
    drawRanking(byId("ranking"), this.statistics, "mean");
    this.address = new Address();
    this.followAddress();
  }

  // The nearest frame that the recording has. Undefined for what is not a number.
  positionOf(index) {
    if (!Number.isFinite(index)) return undefined;
    return Math.max(0, this.frames.findLastIndex((frame) => frame.index <= index));
  }

  followAddress() {
    const { frame, task, first, last, zoom } = this.address.read();
    this.frame = this.frames[this.positionOf(frame)] ?? this.profile.typical;
    this.taskName = task;
    byId("zoom").value = zoom ?? 0;
    const from = this.positionOf(first) ?? 0;
    this.chart.show(from, (this.positionOf(last) ?? Infinity) - from + 1);
    this.selectFrame(this.frame.position);
  }

  keepPlace() {
    const { inView } = this.chart;
    const view = inView.length < this.frames.length ? `${inView[0].index}-${inView.at(-1).index}` : null;
    this.address.write({ frame: this.frame.index, task: this.taskName, view, zoom: byId("zoom").valueAsNumber || null });
  }

  redraw() {
    this.chart.draw();
    this.timeline.zoom(this.taskName);
    markPressed("task", this.taskName);
  }

  zoomTimeline() {
    this.timeline.zoom(this.taskName);
    markPressed("task", this.taskName);
    this.keepPlace();
  }

  rank(order) {
    keepingFocus(() => drawRanking(byId("ranking"), this.statistics, order));
    markPressed("task", this.taskName);
  }

  drawFrame() {
    const { frame, profile: { typical, sizes } } = this;
    drawReasons(byId("why"), frame, typical);
    drawStages(byId("stages"), frame, typical);
    drawGraph(byId("graph"), frame, sizes);
    this.timeline.draw(frame);
    byId("frame-details").replaceChildren(...frameDetails(frame));
  }

  selectFrame(position) {
    const frame = (this.frame = this.frames[this.clamped(position)]);
    keepingScroll(() => keepingFocus(() => this.drawFrame()));
    byId("number").value = frame.index;
    byId("verdict").textContent = verdict(frame, this.profile.typical);
    for (const [command, destination] of Object.entries(destinations(this))) {
      document.querySelector(`[data-do=${command}]`)?.setAttribute("aria-disabled", this.clamped(destination) === frame.position);
    }
    markPressed("position", String(frame.position));
    this.chart.select(frame.position);
    this.selectTask(this.taskName);
  }

  clamped(position) {
    return clamp(position, 0, this.frames.length - 1);
  }

  selectTask(name) {
    this.taskName = name;
    const details = name === null ? [] : taskDetails(this.profile, this.frame, name, this.statistics.get(name));
    keepingFocus(() => byId("task-details").replaceChildren(...details));
    byId("task-details").hidden = name === null;
    document.querySelector("aside").scrollTop = 0;
    markPressed("task", name);
    this.timeline.reveal(name);
    revealInGraph(byId("graph"));
    this.keepPlace();
  }

  stepTask(step) {
    const names = workOf(this.frame).map((task) => task.name);
    this.selectTask(names[clamp(names.indexOf(this.taskName) + step, 0, names.length - 1)] ?? null);
    byId("timeline").querySelector(".row[aria-pressed=true] .name")?.scrollIntoView({ block: "nearest" });
  }
}

const profile = unpack(pageData());
drawHeading(profile);
if (profile.frames.length) {
  document.querySelector("main").hidden = false;
  listen(new Report(profile));
}
