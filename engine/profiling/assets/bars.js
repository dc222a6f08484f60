// Draws one strip of the chart: a bar for each frame in view, or the tallest of those that share a pixel.

const STRIP_HEIGHTS = { engine: 96, game: 36 };
const STRIP_HEADER = 30;
const MOST_MARKS = 100;

// `middle` gives the x of a frame's position, and `pitch` is the width of one frame.
function drawStrip(part, frames, top, { middle, pitch, width }) {
  const height = STRIP_HEIGHTS[part];
  const bottom = top + STRIP_HEADER + height;
  const times = frames.map((frame) => frame[part]);
  // One huge spike must not flatten all the other frames, so the tallest bars are cut off.
  const ceiling = roundUp(Math.max(1, Math.min(quantile(times, 1), 3 * quantile(times, 0.9) || Infinity)));
  const thickness = pitch > 4 ? 0.8 * pitch : Math.max(1, pitch);
  const place = ({ position }) => (pitch > 1 ? middle(position) : Math.floor(middle(position)) + 0.5);
  // One path for all frames stays quick where an element for each would not.
  const path = (name, chosen, piece) => {
    const pieces = tallestByPixel(chosen, part, middle).map((frame) => piece(frame, place(frame)));
    return svg("path", { class: name, d: pieces.join("") });
  };
  const bar = (least) => (frame, x) => {
    const across = Math.max(least, thickness);
    return `M${x - across / 2} ${bottom}v${-height * Math.min(1, frame[part] / ceiling)}h${across}V${bottom}z`;
  };
  const cut = (frame, x) => `M${x - thickness / 2 - 2} ${bottom - height + 9}l${thickness + 4} -3`;
  const failure = (frame, x) => `M${x - Math.max(2, pitch / 2)} ${bottom + 1}h${Math.max(4, pitch)}v4H${x - Math.max(2, pitch / 2)}z`;
  const over = frames.filter((frame) => frame[part] > ceiling);
  const cutOff = over.length ? `; ${formatCount(over.length)} cut off, up to ${formatTime(quantile(times, 1))}` : "";
  return svg(
    "g",
    { "data-part": part },
    svg("text", { y: top + 14 }, svg("tspan", { class: "title" }, part), svg("tspan", { class: "tick" }, `  0 to ${formatTick(ceiling)}${cutOff}`)),
    ...[bottom, bottom - height].map((y) => svg("line", { class: "rule", x1: 0, x2: width, y1: y, y2: y })),
    path(part, frames, bar(0)),
    path("spikes", frames.filter(({ spikes }) => spikes.includes(part)), bar(2)),
    path("cuts", over, cut),
    path("failures", frames.filter(({ failures }) => part === "engine" && failures.length), failure),
    ...drawMarks(part, frames, bottom - height, middle),
  );
}

// The slowest come last, to lie on top.
function drawMarks(part, frames, y, middle) {
  const peaks = stretches(frames, part).map(({ peak }) => peak).sort((one, other) => one[part] - other[part]);
  return peaks.slice(-MOST_MARKS).map(({ position }) =>
    svg("path", { class: "mark", "data-peak": position, d: `M${middle(position) - 4} ${y - 10}h8l-4 7z` }),
  );
}

function tallestByPixel(frames, part, middle) {
  const pixels = new Map();
  for (const frame of frames) {
    const pixel = Math.floor(middle(frame.position));
    if (!(pixels.get(pixel)?.[part] >= frame[part])) pixels.set(pixel, frame);
  }
  return [...pixels.values()];
}
