// The rows of a frame's timeline: one for each thread and stream, and then one for each task, with its name.

const LETTER_WIDTH = 7;
const TICK_SPACING = 70;

// `width` is that of the whole frame, in pixels.
function timelineRows(frame, { tracks, trackOrder }, width) {
  const share = (time) => time / (frame.total || 1);
  // A bar shows a whole name or none. Its task's own row has the name in any case.
  const bar = ({ start, duration }, kind, name, labelled) => {
    const fits = labelled && (name.length + 1) * LETTER_WIDTH < share(duration) * width;
    const element = html("div", { class: `bar ${kind}`, title: `${name}, ${formatTime(duration)}` }, fits ? name : "");
    return styled(element, { left: percent(share(start)), width: percent(share(duration)) });
  };
  const sliceBar = (slice, labelled) => {
    if (slice.kind === "wait") return bar(slice, "wait", "waiting for the device", labelled);
    const { name, gate, fill, outline } = frame.shape.tasks[slice.task];
    const kind = `task ${slice.kind}${!gate && frame.path.includes(slice.task) ? " critical" : ""}`;
    const element = filled(bar(slice, kind, name, labelled), { "data-task": name }, []);
    return styled(element, { backgroundColor: fill, borderColor: outline });
  };
  const threads = trackOrder.flatMap((track) => {
    // The longest come first, so that one widened to be visible is not hidden behind its neighbour.
    const slices = frame.slices.filter((slice) => slice.track === track).sort((one, other) => other.duration - one.duration);
    return slices.length ? [timelineRow({ class: "row track" }, tracks[track], "", slices.map((slice) => sliceBar(slice, true)))] : [];
  });
  const pauses = frame.pauses.map(([start, duration]) => bar({ start, duration }, "pause", "waiting for the game", true));
  const game = pauses.length ? [timelineRow({ class: "row game" }, "game", formatTime(frame.game), pauses)] : [];
  const tasks = workOf(frame).map(({ name, look, host, device, time }, at) => {
    const attributes = { class: `row task${at ? "" : " first"}${look.failed ? " failed" : ""}`, role: "button", "data-task": name };
    return timelineRow(attributes, name, formatTime(time), [device, host].filter(Boolean).map((slice) => sliceBar(slice, false)));
  });
  return [...timelineAxis(frame.total || 1, width), ...threads, ...game, ...tasks];
}

function timelineRow(attributes, name, note, bars) {
  const title = html("div", { class: "name" }, html("span", {}, name), html("span", { class: "hint" }, note));
  return html("div", attributes, title, html("div", { class: "lane" }, ...bars));
}

function timelineAxis(total, width) {
  const step = roundUp((TICK_SPACING * total) / width);
  const labels = ticks(0, total * (1 - 50 / width), step).map((time) =>
    styled(html("span", { class: "tick" }, formatTick(time)), { left: percent(time / total) }),
  );
  const grid = styled(html("div", { class: "grid" }), { backgroundSize: percent(step / total) });
  return [grid, timelineRow({ class: "row" }, "", "", labels)];
}
