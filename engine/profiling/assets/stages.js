// Each kernel task's stages and counts in one frame, beside those of the typical frame.

function drawStages(element, frame, typical) {
  const hint = frame.kernels.length
    ? `Against typical frame ${typical.index}. Open a stage for what it does and what to change.`
    : "This frame has none. Record with world.profile(stages=True) to see each kernel's stages and counts.";
  const longestFirst = [...frame.kernels].sort((one, other) => sum(other.times) - sum(one.times));
  element.replaceChildren(
    html("div", { class: "heading" }, html("h2", {}, "Stages"), html("p", { class: "hint" }, hint)),
    ...longestFirst.map(({ task }) => drawKernel(task, breakdownOf(frame, typical, task))),
  );
}

function drawKernel(task, { stages, counts }) {
  const ran = ({ value, usual }) => value || usual;
  const total = sum(stages.map(({ value }) => value));
  const stageRows = stages.filter(ran).sort((one, other) => other.value - one.value).map((stage) => {
    const title = html("summary", { "data-stage": `${task} ${stage.name}` }, stage.name, shareBar(stage.value / total));
    const name = html("details", {}, title, html("p", { class: "hint" }, stage.about), html("p", {}, ...withCode(stage.advice)));
    return [name, ...figures(stage, formatTime, rise(stage) > 0.1 * total && isSlower(stage.value, stage.usual))];
  });
  const countRows = counts.filter(ran).map((count) => [count.name, ...figures(count, formatCount, count.value > COUNT_RISE * count.usual)]);
  const table = (name, rows) => html("table", { class: `${name}s` }, ...tableParts([name, "this frame", "typical", "change"], rows));
  const title = html("h3", {}, taskLink(task), html("span", { class: "hint" }, ` ${formatTime(total)}`));
  return html("div", { class: "kernel" }, title, table("stage", stageRows), table("count", countRows));
}

function figures({ value, usual }, format, standsOut) {
  const change = value === usual ? "" : `${value > usual ? "+" : "−"}${format(Math.abs(value - usual))}`;
  return [value ? format(value) : "0", usual ? format(usual) : "0", html("span", { class: standsOut ? "slower" : "hint" }, change)];
}

function shareBar(share) {
  return styled(html("span", { class: "share" }), { width: percent(share || 0) });
}
