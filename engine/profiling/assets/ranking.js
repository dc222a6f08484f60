// Ranks the tasks by their time over the whole recording.

const RANKINGS = { mean: "mean", median: "median", high: "99%", worst: "worst" };

// By name. The mean is over all frames, so that a task which seldom runs ranks by what it costs in all.
function taskStatistics(frames) {
  const runs = new Map();
  for (const frame of frames) {
    for (const { name, time } of workOf(frame)) {
      if (!runs.has(name)) runs.set(name, []);
      runs.get(name).push({ time, frame });
    }
  }
  return new Map([...runs].map(([name, all]) => {
    const times = all.map(({ time }) => time);
    const { time: worst, frame } = largest(all, ({ time }) => time);
    return [name, { name, mean: sum(times) / frames.length, median: quantile(times, 0.5), high: quantile(times, 0.99), worst, frame }];
  }));
}

function drawRanking(element, statistics, order) {
  const tasks = [...statistics.values()].sort((one, other) => other[order] - one[order]);
  const headings = Object.entries(RANKINGS).map(([key, title]) => html("button", { class: "link", "data-order": key }, title));
  const rows = tasks.map((task) => [
    html("span", {}, taskLink(task.name), shareBar(task[order] / tasks[0][order])),
    ...[task.mean, task.median, task.high].map(formatTime),
    frameButton(task.frame, formatTime(task.worst), { class: "link", title: `Frame ${task.frame.index}`, "data-task": task.name }),
  ]);
  element.replaceChildren(...tableParts(["task", ...headings], rows));
  element.querySelector(`[data-order=${order}]`).parentElement.setAttribute("aria-sort", "descending");
}
