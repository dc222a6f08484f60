// Builds elements. Text only ever goes in as text nodes, so no task's name is read as markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function byId(id) {
  return document.getElementById(id);
}

// The terms and values of a <dl>, without those that have no value.
function definitions(entries) {
  return Object.entries(entries)
    .filter(([, value]) => value)
    .flatMap(([term, value]) => [html("dt", {}, term), html("dd", {}, value)]);
}

// The page's policy allows styles, and this keeps their values out of markup.
function styled(element, properties) {
  Object.assign(element.style, properties);
  return element;
}

// For the engine's own advice, which puts a setting's name in backticks.
function withCode(text) {
  return text.split("`").map((piece, at) => (at % 2 ? html("code", {}, piece) : piece));
}

function tableParts(headings, rows) {
  const row = ([first, ...rest]) => html("tr", {}, html("th", { scope: "row" }, first), ...rest.map((cell) => html("td", {}, cell)));
  const head = html("tr", {}, ...headings.map((heading) => html("th", { scope: "col" }, heading)));
  return [html("thead", {}, head), html("tbody", {}, ...rows.map(row))];
}

function pageData() {
  return JSON.parse(byId("data").textContent);
}
