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

function taskButton(task, critical, ...children) {
  const attributes = {
    class: critical ? "task critical" : "task",
    role: "button",
    tabindex: 0,
    "aria-label": task.name,
    "data-task": task.name,
  };
  return svg("g", attributes, ...children);
}
