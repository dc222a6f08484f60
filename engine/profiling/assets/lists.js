// The frames that are worth a look: the slowest, the first of each failure, and each change of device.

const MOST_LISTED = 6;

function drawLists(element, frames) {
  const worst = (part, groups) =>
    groups.slice(0, MOST_LISTED).map(({ first, last, peak }) => {
      const time = formatTime(peak[part]);
      return frameButton(peak, first === last ? `${peak.index}: ${time}` : `${first.index}–${last.index}: up to ${time}`);
    });
  const failures = failureGroups(frames).map(({ task, frames: [first, ...later] }) => {
    const again = later.length ? `, and ${plural(later.length, "more time")}` : "";
    return frameButton(first, `${first.index}: ${task || "the frame"}${again}`, { class: "failed" });
  });
  const moves = frames.filter((frame, at) => at && frame.device !== frames[at - 1].device);
  const lists = [
    ["worst", "Worst frames", worst("engine", slowest(frames, "engine"))],
    ["held-up", "Held up by the game", worst("game", slowest(frames, "game").filter(({ peak }) => peak.spikes.includes("game")))],
    ["failures", "First failures", failures],
    ["moves", "Changes of device", moves.map((frame) => frameButton(frame, `${frame.index}: to ${frame.device}`))],
  ];
  for (const [id, title, buttons] of lists.filter(([, , buttons]) => buttons.length)) {
    const more = buttons.length > 2 * MOST_LISTED ? [`and ${formatCount(buttons.length - 2 * MOST_LISTED)} more`] : [];
    element.append(html("div", { id }, html("h3", {}, title), ...buttons.slice(0, 2 * MOST_LISTED), ...more));
  }
}

function frameButton(frame, text, attributes = {}) {
  return html("button", { ...attributes, "data-position": frame.position }, text);
}

function taskLink(name) {
  return html("button", { class: "link", "data-task": name }, name);
}
