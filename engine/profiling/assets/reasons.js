// Says in plain words why a frame took longer than the typical one.

const SLOWER = { factor: 1.2, least: 50 };
const MAIN_SHARE = 0.4; // of the extra time, for one task or stage to be called its cause
const COUNT_RISE = 1.1;
const SUBSTEPS_RISE = 2; // less is the carry between frames
const FEWER_SUBSTEPS = {
  name: "substeps",
  advice: "Lower a cloth's `frequency` or `world.rigid_frequency`, or take shorter steps. Loads and fast limbs also add substeps to cloth.",
};

// Whether a stage that costs in proportion to a count would have grown by a main share of what it did.
function explains(count, stage) {
  return (count.value / count.usual - 1) * stage.usual >= MAIN_SHARE * rise(stage);
}

function isOfSubsteps({ name }) {
  return name.endsWith("substeps");
}

function isSlower(value, usual) {
  return value > Math.max(SLOWER.factor * usual, usual + SLOWER.least);
}

function against({ value, usual }, format = formatTime) {
  return `${format(value)} against ${usual ? format(usual) : "none"}`;
}

// Returns sentences, and the stage whose advice applies, if there is one.
function reasons(frame, typical) {
  const usualTime = (task) => tasksOf(typical).get(task.name)?.time ?? 0;
  const tasks = workOf(frame).map((task) => ({ ...task, value: task.time, usual: usualTime(task) }));
  const slow = isSlower(frame.engine, typical.engine);
  const { sentences, stage } = (slow ? causes : mainCost)(frame, typical, tasks);
  const game = { value: frame.game, usual: typical.game };
  const lines = [
    opening(frame, typical, slow),
    frame.device !== typical.device && `It ran on ${frame.device}, and the typical frame on ${typical.device}.`,
    isSlower(frame.dt, typical.dt) && `It simulated ${against({ value: frame.dt, usual: typical.dt })}.`,
    ...sentences,
    frame.spikes.includes("game") && `Your code between simulate() and wait() held it up, for ${against(game)}.`,
  ];
  return { sentences: lines.filter(Boolean), stage };
}

function opening(frame, typical, slow) {
  const took = `The engine took ${formatTime(frame.engine)}`;
  if (frame === typical) return `${took}, which is the median of the recording's later half.`;
  const usual = `the ${formatTime(typical.engine)} of typical frame ${typical.index}`;
  if (slow) return `${took}, which is ${formatTime(frame.engine - typical.engine)} more than ${usual}.`;
  return `${took}, which is ${isSlower(typical.engine, frame.engine) ? "less than" : "close to"} ${usual}.`;
}

function mainCost(frame, typical, tasks) {
  const task = largest(tasks, ({ value }) => value);
  if (!task) return { sentences: [] };
  // A stream's wait can begin before its task does, and no setting shortens it.
  const working = (breakdownOf(frame, typical, task.name)?.stages ?? []).filter(({ name }) => name !== "waiting");
  const stage = largest(working, ({ value }) => value);
  const within = stage?.value ? `, and that task's longest stage is “${stage.name}”, at ${formatTime(stage.value)}` : "";
  return { sentences: [`Its longest task is ${task.name}, at ${formatTime(task.value)}${within}.`], stage: within && stage };
}

function causes(frame, typical, tasks) {
  const extra = frame.engine - typical.engine;
  if (sum(tasks.map((task) => Math.max(0, rise(task)))) < MAIN_SHARE * extra) {
    return { sentences: ["No task accounts for that. The time went between tasks, as when a thread waits for a core, the GIL or the garbage collector."] };
  }
  // A task beside the critical path can grow without delaying the frame.
  const critical = largest(tasks.filter((task) => task.critical), rise);
  const task = critical && rise(critical) >= MAIN_SHARE * extra ? critical : largest(tasks, rise);
  const lead = rise(task) >= MAIN_SHARE * extra ? "The main cause is" : "Several tasks were slower, and most of all";
  const inner = stageCauses(task, breakdownOf(frame, typical, task.name));
  return { ...inner, sentences: [`${lead} ${task.name}, at ${against(task)}.`, ...inner.sentences] };
}

function stageCauses(task, breakdown) {
  if (!breakdown?.stages.length) return { sentences: [] };
  if (sum(breakdown.stages.map(rise)) < MAIN_SHARE * rise(task)) {
    return { sentences: ["Its stages do not account for that: the time went into launching them, or waiting for a core or the device."] };
  }
  const stage = largest(breakdown.stages, rise);
  const drivers = breakdown.counts.filter(({ name }) => stage.counts.includes(name));
  const risen = drivers.filter(({ value, usual }) => value > COUNT_RISE * usual);
  const counts = risen.map(({ name, value, usual }) => `${name} rose from ${formatCount(usual)} to ${formatCount(value)}`);
  const grew = `Its stage “${stage.name}” grew most, to ${against(stage)}`;
  const substeps = breakdown.counts.find(({ name }) => name === "substeps");
  if (substeps?.usual && substeps.value >= SUBSTEPS_RISE * substeps.usual && drivers.some(isOfSubsteps) && explains(substeps, stage)) {
    return { sentences: [`${grew}, as substeps rose from ${formatCount(substeps.usual)} to ${formatCount(substeps.value)}.`], stage: FEWER_SUBSTEPS };
  }
  if (counts.length) return { sentences: [`${grew}, as ${counts.join(" and ")}.`], stage };
  const doubt = drivers.length ? " None of that stage's counts rose, so the machine may have been busy with something else." : "";
  return { sentences: [`${grew}.${doubt}`], stage };
}

function drawReasons(element, frame, typical) {
  const { sentences, stage } = reasons(frame, typical);
  const slow = isSlower(frame.engine, typical.engine) || frame.spikes.includes("game");
  const title = frame === typical ? `Frame ${frame.index} is the typical frame` : slow ? `Why frame ${frame.index} was slow` : `Frame ${frame.index}`;
  const advice = stage?.advice ? [html("p", { class: "advice" }, html("b", {}, `To make “${stage.name}” cheaper: `), ...withCode(stage.advice))] : [];
  element.replaceChildren(html("h2", {}, title), html("p", { id: "reason" }, sentences.join(" ")), ...advice, ...frame.failures.flatMap(drawFailure));
}

function drawFailure({ message, place, traceback }) {
  const alert = html("p", { class: "alert" }, message);
  if (!traceback) return [alert];
  return [alert, html("details", { open: "" }, html("summary", {}, place || "Traceback"), html("pre", {}, traceback))];
}
