// Turns keys and clicks into the report's commands.

const FRAMES_IN_A_PAGE = 60;
const KEYS = {
  ...{ arrowleft: "previous", arrowright: "next", p: "previousEvent", n: "nextEvent", w: "worst", t: "typical", g: "goTo" },
  ...{ "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", 0: "showAll", j: "nextTask", k: "previousTask", escape: "noTask" },
};
// These scroll a page, so they are taken only while the chart has the focus.
const CHART_KEYS = { home: "first", end: "last", pageup: "pageBack", pagedown: "pageOn" };

// Where each command that changes the frame would go.
function destinations({ frame: { position }, frames, stops, profile, worst }) {
  return {
    previous: position - 1,
    next: position + 1,
    first: 0,
    last: frames.length - 1,
    pageBack: position - FRAMES_IN_A_PAGE,
    pageOn: position + FRAMES_IN_A_PAGE,
    previousEvent: stops.findLast((stop) => stop < position) ?? position,
    nextEvent: stops.find((stop) => stop > position) ?? position,
    worst: worst.position,
    typical: profile.typical.position,
  };
}

function perform(report, command) {
  const others = {
    zoomIn: () => report.chart.zoom(3),
    zoomOut: () => report.chart.zoom(1 / 3),
    showAll: () => report.chart.show(0, Infinity),
    goTo: () => byId("number").select(),
    nextTask: () => report.stepTask(1),
    previousTask: () => report.stepTask(-1),
    noTask: () => report.selectTask(null),
  };
  if (command in others) others[command]();
  else report.selectFrame(destinations(report)[command]);
}

function activate(report, target) {
  const { task, position, order, do: command } = target.closest("[data-task], [data-position], [data-order], [data-do]")?.dataset ?? {};
  if (command) perform(report, command);
  if (order) report.rank(order);
  if (position !== undefined) report.selectFrame(Number(position));
  if (task !== undefined) report.selectTask(task);
}

function press(report, event) {
  const { target } = event;
  const key = event.key.toLowerCase();
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  // The box keeps the keys that edit a number. The slider has Up and Down, so it needs none of these.
  if (target === byId("number") && !/^[a-z]$/.test(key)) {
    if (["enter", "escape"].includes(key)) byId("frames").focus({ preventScroll: true });
    return;
  }
  const command = KEYS[key] ?? (target === byId("frames") && CHART_KEYS[key]);
  if (command) perform(report, command);
  else if (["enter", " "].includes(key) && target.matches(".task")) activate(report, target);
  else return;
  event.preventDefault();
}

function listen(report) {
  addEventListener("resize", () => report.redraw());
  addEventListener("hashchange", () => report.followAddress());
  addEventListener("keydown", (event) => press(report, event));
  addEventListener("click", (event) => activate(report, event.target));
  byId("zoom").addEventListener("input", () => report.zoomTimeline());
  byId("number").addEventListener("change", ({ target }) => report.selectFrame(report.positionOf(target.valueAsNumber) ?? report.frame.position));
}
