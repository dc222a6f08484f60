// Keeps the selected frame and task, and shows them in every view.

const MOST_SPIKES_LISTED = 6;
const FRAMES_IN_A_PAGE = 60;

class Report {
  constructor(profile) {
    this.profile = profile;
    this.frames = profile.frames;
    this.chart = new FrameChart(byId("frames"), this.frames);
    this.position = profile.typical;
    this.taskName = null;
    this.listSpikes();
    this.redraw();
    this.listen();
  }

  get frame() {
    return this.frames[this.position];
  }

  get shape() {
    return this.profile.shapes[this.frame.shape];
  }

  listSpikes() {
    const worst = this.frames.filter(isMarked).sort(worstFirst).slice(0, MOST_SPIKES_LISTED);
    const buttons = worst.map((frame) => {
      const failed = frame.errors.length > 0;
      const reason = failed ? "failed" : frame.spikes.map((part) => `${part} ${formatTime(frame[part])}`).join(", ");
      const attributes = { class: failed ? "failed" : "", "data-position": this.frames.indexOf(frame) };
      return html("button", attributes, `${frame.index}: ${reason}`);
    });
    byId("spikes").append(html("p", {}, buttons.length ? "Worst frames" : "No spikes"), ...buttons);
  }

  listen() {
    addEventListener("resize", () => this.redraw());
    addEventListener("keydown", (event) => this.press(event));
    addEventListener("click", (event) => this.activate(event.target));
    byId("frames").addEventListener("click", (event) => this.selectFrame(this.chart.positionAt(event.clientX)));
    byId("zoom").addEventListener("input", () => {
      this.redrawTimeline();
      this.selectTask(this.taskName);
    });
  }

  activate(target) {
    const { task, position } = target.closest("[data-task], [data-position]")?.dataset ?? {};
    if (task !== undefined) this.selectTask(task);
    if (position !== undefined) this.selectFrame(Number(position));
  }

  press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
    const position = this.positionFor(event.key.toLowerCase(), event.target === this.chart.element);
    if (position !== undefined) this.selectFrame(position);
    else if (["Enter", " "].includes(event.key) && event.target.matches(".task")) this.activate(event.target);
    else return;
    event.preventDefault();
  }

  // The keys that scroll a page are taken only while the chart has the focus.
  positionFor(key, inChart) {
    const here = this.position;
    const orHere = (found) => (found < 0 ? here : found);
    const anywhere = {
      arrowleft: here - 1,
      arrowright: here + 1,
      n: orHere(this.frames.findIndex((frame, position) => position > here && isMarked(frame))),
      p: orHere(this.frames.findLastIndex((frame, position) => position < here && isMarked(frame))),
    };
    const chartOnly = { home: 0, end: Infinity, pageup: here - FRAMES_IN_A_PAGE, pagedown: here + FRAMES_IN_A_PAGE };
    return anywhere[key] ?? (inChart ? chartOnly[key] : undefined);
  }

  redraw() {
    this.chart.draw();
    this.selectFrame(this.position);
  }

  redrawTimeline() {
    const zoom = 2 ** byId("zoom").valueAsNumber;
    drawTimeline(byId("timeline"), byId("tracks"), this.frame, this.shape, this.profile, zoom);
  }

  selectFrame(position) {
    const focused = document.activeElement.dataset.task;
    this.position = clamp(position, 0, this.frames.length - 1);
    this.chart.select(this.position);
    drawGraph(byId("graph"), this.frame, this.shape, this.profile.sizes);
    this.redrawTimeline();
    byId("frame-details").replaceChildren(...frameDetails(this.frame, this.shape));
    markPressed("position", String(this.position));
    this.selectTask(this.taskName);
    // Drawing replaced the element that had the focus.
    elementOf("graph", focused)?.focus({ preventScroll: true });
  }

  selectTask(name) {
    this.taskName = name;
    markPressed("task", name);
    byId("task-details").replaceChildren(...taskDetails(this.profile, this.frame, name));
    const box = elementOf("timeline", name)?.querySelector("rect").getBBox();
    const view = byId("timeline").parentElement;
    if (box && (box.x + box.width < view.scrollLeft || box.x > view.scrollLeft + view.clientWidth)) {
      view.scrollLeft = box.x - view.clientWidth / 3;
    }
  }
}

function elementOf(viewId, taskName) {
  return [...byId(viewId).querySelectorAll(".task")].find((element) => element.dataset.task === taskName);
}

function markPressed(key, value) {
  for (const element of document.querySelectorAll(`[data-${key}]`)) {
    element.setAttribute("aria-pressed", element.dataset[key] === value);
  }
}

function start(profile) {
  for (const [name, colour] of Object.entries(profile.colours)) {
    document.documentElement.style.setProperty(`--${name}`, colour);
  }
  for (const frame of profile.frames) {
    frame.slices = frame.slices.map(([kind, task, track, start, duration]) => ({ kind, task, track, start, duration }));
  }
  byId("summary").append(...summary(profile));
  if (profile.frames.length) {
    document.querySelector("main").hidden = false;
    new Report(profile);
  }
}

start(JSON.parse(byId("profile").textContent));
