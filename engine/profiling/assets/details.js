// The figures of the whole profile, of one frame and of one task.

function slicesOf(frame, taskNumber) {
  const find = (kind) => frame.slices.find((slice) => slice.task === taskNumber && slice.kind === kind);
  return { host: find("host"), device: find("device") };
}

function summary({ frames }) {
  if (!frames.length) return definitions({ frames: "none were recorded" });
  const times = frames.map((frame) => frame.engine);
  const failures = frames.filter((frame) => frame.errors.length).length;
  return definitions({
    frames: formatCount(frames.length),
    "engine, median": formatTime(quantile(times, 0.5)),
    "99th percentile": formatTime(quantile(times, 0.99)),
    worst: formatTime(quantile(times, 1)),
    spikes: formatCount(frames.filter((frame) => frame.spikes.length).length),
    failed: failures && formatCount(failures),
  });
}

function frameDetails(frame, shape) {
  const time = (part) => formatTime(frame[part]) + (frame.spikes.includes(part) ? ", a spike" : "");
  const entries = {
    engine: time("engine"),
    game: time("game"),
    total: time("total"),
    started: `at ${formatTime(frame.start)}`,
    simulated: formatTime(frame.dt),
    "critical path": frame.path.map((number) => shape.tasks[number].name).join("\n"),
  };
  return [
    html("h2", {}, `Frame ${frame.index}`),
    ...frame.errors.map((message) => html("p", { class: "alert" }, message)),
    html("dl", {}, ...definitions(entries)),
  ];
}

function taskDetails(profile, frame, name) {
  const { tasks, edges } = profile.shapes[frame.shape];
  const number = tasks.findIndex((task) => task.name === name);
  if (name === null) return [html("p", {}, "Click a task, or reach it with Tab and press Enter.")];
  if (number < 0) return [html("h2", {}, name), html("p", {}, "It did not run in this frame.")];
  const { gate, solver, failed } = tasks[number];
  const slices = slicesOf(frame, number);
  const time = (kind) => `${formatTime(slices[kind].duration)} (median ${formatTime(medianTime(profile, name, kind))})`;
  const neighbours = (near, far) =>
    edges.filter((edge) => edge[near] === number).map((edge) => tasks[edge[far]].name).join("\n");
  const entries = {
    solver,
    thread: profile.tracks[slices.host.track],
    started: `at ${formatTime(slices.host.start)}`,
    host: !gate && time("host"),
    stream: slices.device && profile.tracks[slices.device.track],
    device: slices.device && time("device"),
    critical: frame.path.includes(number) ? "yes" : "no",
    after: neighbours("target", "source"),
    before: neighbours("source", "target"),
  };
  const alerts = failed ? [html("p", { class: "alert" }, "It failed.")] : [];
  return [html("h2", {}, name), ...alerts, html("dl", {}, ...definitions(entries))];
}

function medianTime({ frames, shapes }, name, kind) {
  const numbers = shapes.map(({ tasks }) => tasks.findIndex((task) => task.name === name));
  return quantile(frames.flatMap((frame) => slicesOf(frame, numbers[frame.shape])[kind]?.duration ?? []), 0.5);
}
