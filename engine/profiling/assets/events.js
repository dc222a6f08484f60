// Groups spikes and failures, so that a long stretch of either counts once and hides nothing else.

const FAILURE_GAP = 60; // frames without a failure, after which it counts anew

// Each stretch of frames whose `part` is a spike, with its slowest.
function stretches(frames, part) {
  const found = [];
  for (const frame of frames.filter(({ spikes }) => spikes.includes(part))) {
    const stretch = found.at(-1);
    if (stretch?.last.position !== frame.position - 1) found.push({ first: frame, last: frame, peak: frame });
    else Object.assign(stretch, { last: frame, peak: frame[part] > stretch.peak[part] ? frame : stretch.peak });
  }
  return found;
}

// The slowest by `part`, whether or not they are spikes.
function slowest(frames, part) {
  const others = frames.filter(({ spikes }) => !spikes.includes(part));
  const all = [...stretches(frames, part), ...others.map((frame) => ({ first: frame, last: frame, peak: frame }))];
  return all.sort((one, other) => other.peak[part] - one.peak[part]);
}

// Each task and line that failed, in the order of its first failure.
function failureGroups(frames) {
  const groups = new Map();
  for (const frame of frames) {
    for (const { task, place } of frame.failures) {
      const key = JSON.stringify([task, place]);
      if (!groups.has(key)) groups.set(key, { task, frames: [] });
      groups.get(key).frames.push(frame);
    }
  }
  return [...groups.values()];
}

// The positions that "next spike" and "previous spike" stop at.
function stops(frames) {
  const peaks = ["engine", "game"].flatMap((part) => stretches(frames, part).map(({ peak }) => peak));
  const onsets = failureGroups(frames).flatMap((group) =>
    group.frames.filter((frame, at) => !at || frame.position - group.frames[at - 1].position > FAILURE_GAP),
  );
  return [...peaks, ...onsets].map((frame) => frame.position).sort((one, other) => one - other);
}
