// Draws two histograms on one scale: before above the line, and after below it.

const LEAST_BIN = 0.08; // of the tallest, so that a single frame shows

function drawDistribution(bins, top) {
  const count = bins[0].length;
  const side = (counts, name, direction) => {
    const most = Math.max(...counts);
    const bars = counts.map((frames, at) => (frames ? `M${at} 0v${direction * Math.max(LEAST_BIN, frames / most)}h0.9V0z` : ""));
    return svg("path", { class: name, d: bars.join("") });
  };
  const attributes = { viewBox: `0 -1 ${count} 2`, preserveAspectRatio: "none", role: "img", "aria-label": "Distributions" };
  const picture = svg("svg", attributes, svg("line", { x2: count }), side(bins[0], "before", -1), side(bins[1], "after", 1));
  return html("div", { class: "distribution hint" }, "0", picture, top);
}
