// Shows two recordings side by side.

const SIDES = ["before", "after"];
const SECTIONS = { frame: "Frames", task: "Tasks", stage: "Stages", count: "Counts" };
const COLUMNS = ["", "change", "median", "99%", "worst", "distribution"];

function drawSide({ scene, frames, device, date, version }, at) {
  const about = [`${frames} frames`, device, date, `Treadle ${version}`].filter(Boolean).join(" · ");
  return html("section", { class: SIDES[at] }, html("h2", {}, `${["Before", "After"][at]}: ${scene}`), html("p", {}, about));
}

function drawRow({ kind, title, verdict, sign, figures, bins, top }) {
  const pair = (texts) => html("div", {}, ...texts.map((text, at) => html("div", { class: SIDES[at] }, text)));
  const look = !sign ? "hint" : kind === "count" ? "" : sign > 0 ? "slower" : "faster";
  const change = html("div", { class: look }, verdict);
  return html("div", { class: "row" }, html("div", {}, title), change, ...figures.map(pair), drawDistribution(bins, top));
}

const { headings, summary, rows } = pageData();
document.title = `${headings[0].scene} and ${headings[1].scene} · Treadle`;
byId("sides").append(...headings.map(drawSide));
byId("summary").textContent = summary;
for (const [kind, title] of Object.entries(SECTIONS)) {
  const drawn = rows.filter((row) => row.kind === kind).map(drawRow);
  const columns = html("div", { class: "row hint" }, ...COLUMNS.map((column, at) => (at ? html("div", {}, column) : html("h2", {}, title))));
  if (drawn.length) document.querySelector("main").append(html("section", { id: `${kind}s` }, columns, ...drawn));
}
