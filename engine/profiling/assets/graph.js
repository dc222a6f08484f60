// Draws a frame's graph where the engine's layout puts it. Lengths are in points.

const GRAPH_SCALES = { least: 0.9, most: 1.35 };
const CLOSE_UP = { width: 280, height: 64 };

function drawGraph(element, frame, sizes) {
  const { shape } = frame;
  element.setAttribute("viewBox", `0 0 ${shape.width} ${shape.height}`);
  element.setAttribute("font-size", sizes.title);
  element.style.minWidth = `${shape.width * GRAPH_SCALES.least}px`;
  element.style.maxWidth = `${shape.width * GRAPH_SCALES.most}px`;
  const isCritical = ({ source, target }) =>
    frame.path.includes(source) && frame.path[frame.path.indexOf(source) + 1] === target;
  const tasks = shape.tasks.map((task, number) => (task.gate ? drawGate(task) : drawTask(task, number, frame, sizes)));
  const steps = frame.path.map((number) => shape.tasks[number]).filter((task) => !task.gate);
  element.replaceChildren(
    ...shape.lanes.flatMap((lane) => drawLane(lane, sizes)),
    ...shape.tabOrder.map((number) => tasks[number]),
    ...shape.openings.map((box) => svg("rect", { class: "opening", ...box })),
    ...shape.edges.filter((edge) => !isCritical(edge)).map((edge) => drawEdge(edge, "edge", sizes)),
    ...shape.edges.filter(isCritical).map((edge) => drawEdge(edge, "edge critical", sizes)),
    ...steps.map((task, index) => drawStep(task.box, index + 1, sizes)),
  );
}

// The part of the drawn graph around one box, for where the graph itself is out of sight.
function closeUp(graph, { x, y, width, height, gate }) {
  const size = { width: Math.max(CLOSE_UP.width, width + 20), height: CLOSE_UP.height };
  const top = gate ? y - 24 : y + (height - size.height) / 2;
  const copy = filled(graph.cloneNode(true), { id: "close-up", style: "", "aria-hidden": true }, []);
  for (const task of copy.querySelectorAll(".task")) task.removeAttribute("tabindex");
  return filled(copy, { viewBox: `${x + (width - size.width) / 2} ${top} ${size.width} ${size.height}` }, []);
}

function taskButton(task, critical, ...children) {
  const attributes = { role: "button", tabindex: 0, "aria-label": task.name, "data-task": task.name };
  return svg("g", { class: critical ? "task critical" : "task", ...attributes }, ...children);
}

function drawLane({ title, background, ink, box }, sizes) {
  const label = svg("text", { class: "lane", x: sizes.padding, y: box.y + box.height / 2 + 4 }, title);
  label.style.fill = ink;
  return [svg("rect", { ...box, rx: 6, fill: background }), label];
}

function centredText(box, y, text, attributes = {}) {
  return svg("text", { x: box.x + box.width / 2, y, "text-anchor": "middle", ...attributes }, text);
}

function drawGate(task) {
  const bar = svg("rect", { ...task.box, rx: 2, fill: task.fill });
  return taskButton(task, false, bar, centredText(task.box, task.box.y - 7, task.name));
}

function drawTask(task, number, frame, sizes) {
  const { host, device } = tasksOf(frame).get(task.name);
  const note = [formatTime(host.duration), device && `device ${formatTime(device.duration)}`, task.failed && "failed"];
  const middle = task.box.y + task.box.height / 2;
  return taskButton(
    task,
    frame.path.includes(number),
    svg("rect", { ...task.box, rx: 7, fill: task.fill, stroke: task.outline }),
    centredText(task.box, middle - 3, task.name),
    centredText(task.box, middle + 11, note.filter(Boolean).join(", "), { class: "note", "font-size": sizes.note }),
  );
}

function drawStep({ x, y }, step, sizes) {
  const label = svg("text", { x, y: y + 3, "text-anchor": "middle", "font-size": sizes.note }, String(step));
  return svg("g", { class: "step" }, svg("circle", { cx: x, cy: y, r: sizes.badge }), label);
}

function drawEdge({ points: [start, ...rest] }, className, sizes) {
  const half = sizes.arrow / 2;
  return svg(
    "g",
    { class: className },
    svg("path", { class: "line", d: `M${start}C${rest.join(" ")}` }),
    svg("path", { d: `M${rest.at(-1)}v${-half}l${sizes.arrow} ${half}l${-sizes.arrow} ${half}z` }),
  );
}

// Scrolls only sideways, since the page must stay where the reader clicked.
function revealInGraph(element) {
  const box = element.querySelector("[aria-pressed=true]")?.getBoundingClientRect();
  const view = element.parentElement.getBoundingClientRect();
  if (box && (box.left < view.left || box.right > view.right)) {
    element.parentElement.scrollLeft += (box.left + box.right - view.left - view.right) / 2;
  }
}
