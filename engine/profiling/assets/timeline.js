// Draws one frame against time, with a row for each thread and stream.

const AXIS_HEIGHT = 22;
const TRACK_HEIGHT = 30;
const TRACK_MARGIN = 4;
const TIMELINE_MARGIN = 8;
const THINNEST_SLICE = 3;
const NARROWEST_LABEL = 24;
const LETTER_WIDTH = 7;
const TICK_SPACING = 90;

function drawTimeline(element, titles, frame, shape, { tracks, trackOrder }, zoom) {
  const rows = trackOrder.filter((track) => frame.slices.some((slice) => slice.track === track));
  titles.style.setProperty("--axis-height", `${AXIS_HEIGHT}px`);
  titles.style.setProperty("--track-height", `${TRACK_HEIGHT}px`);
  titles.replaceChildren(...rows.map((track) => html("li", { title: tracks[track] }, tracks[track])));

  const width = element.parentElement.clientWidth * zoom;
  const height = AXIS_HEIGHT + rows.length * TRACK_HEIGHT;
  const scale = (width - 2 * TIMELINE_MARGIN) / frame.total;
  const left = (time) => TIMELINE_MARGIN + time * scale;
  const extent = (start, duration) => ({ x: left(start), width: Math.max(THINNEST_SLICE, duration * scale) });

  const axis = ticks(0, frame.total, TICK_SPACING / scale).flatMap((time) => [
    svg("line", { class: "rule", x1: left(time), x2: left(time), y1: 4, y2: height }),
    svg("text", { class: "tick", x: left(time) + 4, y: 14 }, left(time) + 50 < width ? formatTick(time) : ""),
  ]);
  const pauses = frame.pauses.map(([start, duration]) => {
    const box = { ...extent(start, duration), y: AXIS_HEIGHT, height: height - AXIS_HEIGHT };
    return svg("g", { class: "pause" }, ...labelledBox(box, {}, "game", duration));
  });
  // The longest come first, so that one widened to be visible is not hidden behind its neighbour.
  const slices = [...frame.slices].sort((one, other) => other.duration - one.duration).map((slice) => {
    const y = AXIS_HEIGHT + rows.indexOf(slice.track) * TRACK_HEIGHT + TRACK_MARGIN;
    const box = { ...extent(slice.start, slice.duration), y, height: TRACK_HEIGHT - 2 * TRACK_MARGIN };
    return drawSlice(slice, box, frame, shape);
  });
  filled(element, { width, height }, []).replaceChildren(...pauses, ...axis, ...slices);
}

function drawSlice(slice, box, frame, shape) {
  if (slice.kind === "wait") {
    return svg("g", { class: "wait" }, ...labelledBox(box, { rx: 3 }, "waiting for the device", slice.duration));
  }
  const task = shape.tasks[slice.task];
  const look = { rx: task.gate ? 0 : 3, fill: task.fill, stroke: task.gate ? "none" : task.outline };
  const critical = !task.gate && frame.path.includes(slice.task);
  const button = taskButton(task, critical, ...labelledBox(box, look, task.name, slice.duration));
  return filled(button, { tabindex: -1 }, []); // the graph has the same tasks, in a better order for Tab
}

function labelledBox(box, look, name, duration) {
  const label = `${name}, ${formatTime(duration)}`;
  const parts = [svg("title", {}, label), svg("rect", { ...box, ...look })];
  if (box.width < NARROWEST_LABEL) return parts;
  const text = svg("text", { x: 5, y: 15 }, label.length * LETTER_WIDTH < box.width ? label : name);
  return [...parts, svg("svg", { ...box, width: box.width - 3 }, text)]; // an inner <svg> clips
}
