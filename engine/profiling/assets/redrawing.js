// Keeps what the reader chose, and where they were, when views are drawn again.

function markPressed(key, value) {
  for (const element of document.querySelectorAll(`[data-${key}]`)) {
    element.setAttribute("aria-pressed", element.dataset[key] === value);
  }
}

// Drawing replaces elements, so the focus goes to the new one that stands for the same thing.
function keepingFocus(draw) {
  const focused = document.activeElement;
  const view = focused.parentElement.closest("[id]");
  draw();
  if (focused.isConnected || !view) return;
  const meaning = (element) => JSON.stringify([element.tagName, { ...element.dataset }]);
  [...view.querySelectorAll("*")].find((element) => meaning(element) === meaning(focused))?.focus({ preventScroll: true });
}

// Sections grow and shrink from frame to frame, and must not move the one in the middle of the window.
function keepingScroll(draw) {
  const section = [...document.querySelectorAll("main > section, .views > section")].find(
    (each) => each.getBoundingClientRect().bottom > innerHeight / 2,
  );
  const top = () => section?.getBoundingClientRect().top ?? 0;
  const before = top();
  draw();
  if (scrollY) scrollBy(0, top() - before);
}
