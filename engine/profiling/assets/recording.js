// Unpacks the page's data, and answers questions about a frame's tasks and stages.

function unpack(profile) {
  profile.frames.forEach((frame, position) => {
    const shape = profile.shapes[frame.shape];
    Object.assign(frame, {
      position,
      shape,
      device: profile.devices[frame.device],
      failures: frame.failures.map((number) => profile.failures[number]),
      slices: frame.slices.map(([kind, task, track, start, duration]) => ({ kind, task, track, start, duration })),
      kernels: frame.kernels.map(([number, times, values]) => ({ ...profile.kernels[number], times, values })),
    });
  });
  return { ...profile, typical: profile.frames[profile.typical] };
}

// By name, in the order in which they started. A task's time is that on the host or the device.
function tasksOf(frame) {
  if (frame.tasks) return frame.tasks;
  frame.tasks = new Map();
  const onDevice = new Map(frame.slices.filter(({ kind }) => kind === "device").map((slice) => [slice.task, slice]));
  for (const host of frame.slices.filter(({ kind }) => kind === "host")) {
    const look = frame.shape.tasks[host.task];
    const device = onDevice.get(host.task);
    const afterLaunch = device ? endOf(device) - Math.max(device.start, endOf(host)) : 0;
    const time = host.duration + Math.max(0, afterLaunch);
    frame.tasks.set(look.name, { name: look.name, look, host, device, time, critical: frame.path.includes(host.task) });
  }
  return frame.tasks;
}

function workOf(frame) {
  return [...tasksOf(frame).values()].filter((task) => !task.look.gate);
}

function endOf(slice) {
  return slice.start + slice.duration;
}

// A kernel task's stages and counts, each with its `value` in this frame and its `usual` one in the typical frame.
function breakdownOf(frame, typical, task) {
  const [now, then] = [frame, typical].map(({ kernels }) => kernels.find((kernel) => kernel.task === task));
  if (!now) return undefined;
  const usualTime = (name) => then?.times[then.stages.findIndex((stage) => stage.name === name)] ?? 0;
  const usualCount = (name) => then?.values[then.counts.indexOf(name)] ?? 0;
  return {
    stages: now.stages.map((stage, at) => ({ ...stage, value: now.times[at], usual: usualTime(stage.name) })),
    counts: now.counts.map((name, at) => ({ name, value: now.values[at], usual: usualCount(name) })),
  };
}

function rise({ value, usual }) {
  return value - usual;
}
