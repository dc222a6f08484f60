// The figures of the whole profile, of one frame and of one task.

function drawHeading({ heading: { scene, device, date, version }, frames }) {
  byId("scene").textContent = scene || "Treadle profile";
  document.title = [scene, "Treadle profile"].filter(Boolean).join(" · ");
  byId("origin").textContent = [device, date, `Treadle ${version}`].filter(Boolean).join(" · ");
  byId("summary").append(...summary(frames));
}

function summary(frames) {
  if (!frames.length) return definitions({ frames: "none were recorded" });
  const times = frames.map((frame) => frame.engine);
  const failures = frames.filter((frame) => frame.failures.length).length;
  return definitions({
    frames: formatCount(frames.length),
    "engine median": formatTime(quantile(times, 0.5)),
    "99%": formatTime(quantile(times, 0.99)),
    worst: formatTime(quantile(times, 1)),
    spikes: formatCount(frames.filter((frame) => frame.spikes.length).length),
    failed: failures && formatCount(failures),
  });
}

function verdict(frame, typical) {
  const tags = [frame === typical && "typical", frame.spikes.length && "spike", frame.failures.length && "failed"];
  return [formatTime(frame.engine), ...tags].filter(Boolean).join(", ");
}

function frameDetails(frame) {
  const time = (part) => formatTime(frame[part]) + (frame.spikes.includes(part) ? ", a spike" : "");
  const entries = {
    engine: time("engine"),
    game: time("game"),
    total: time("total"),
    started: `at ${formatTime(frame.start)}`,
    simulated: formatTime(frame.dt),
    device: frame.device,
  };
  const path = frame.path.map((number) => frame.shape.tasks[number]).filter((task) => !task.gate);
  return [
    html("h2", { class: "heading" }, `Frame ${frame.index}`),
    html("dl", {}, ...definitions(entries)),
    html("h3", {}, "Critical path"),
    html("ol", {}, ...path.map(({ name }) => html("li", {}, taskLink(name)))),
  ];
}

function taskDetails({ tracks }, frame, name, statistics) {
  const close = html("button", { "data-do": "noTask", "aria-label": "Close", title: "Close (Esc)" }, "×");
  const title = html("div", { class: "heading" }, html("h2", {}, name), close);
  const task = tasksOf(frame).get(name);
  if (!task) return [title, html("p", {}, "It did not run in this frame.")];
  const { look, host, device } = task;
  const { tasks, edges } = frame.shape;
  const neighbours = (near, far) => edges.filter((edge) => edge[near] === host.task).map((edge) => tasks[edge[far]].name).join("\n");
  const entries = {
    time: statistics && `${formatTime(task.time)} (median ${formatTime(statistics.median)})`,
    host: !look.gate && `${formatTime(host.duration)} on ${tracks[host.track]}`,
    device: device && `${formatTime(device.duration)} on ${tracks[device.track]}`,
    started: `at ${formatTime(host.start)}`,
    critical: task.critical ? "yes" : "no",
    solver: look.solver,
    after: neighbours("target", "source"),
    before: neighbours("source", "target"),
  };
  const failures = frame.failures.filter((failure) => failure.task === name);
  const alerts = failures.map(({ place }) => html("p", { class: "alert" }, place ? `It failed at ${place}.` : "It failed."));
  return [title, closeUp(byId("graph"), { ...look.box, gate: look.gate }), ...alerts, html("dl", {}, ...definitions(entries))];
}
