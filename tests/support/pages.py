"""Reads and works the report's page, as a user would."""

import contextlib
import itertools

WIDE, NARROW = {"width": 1400, "height": 900}, {"width": 400, "height": 800}


class Tab:
    """One page for many tests, since opening one costs more than most tests do."""

    def __init__(self, browser):
        self.page = browser.new_page(device_scale_factor=0.25)  # painting is most of the cost
        self.complaints, self.requests, self.visits = [], set(), itertools.count()
        self.page.set_default_timeout(20_000)
        for event in ("console", "pageerror", "dialog"):
            self.page.on(event, lambda complaint: self.complaints.append(complaint))
        self.page.on("request", lambda request: self.requests.add(request.url.partition("#")[0]))

    @contextlib.contextmanager
    def showing(self):
        """A page may log nothing, open no dialog and ask for nothing but itself."""
        self.complaints.clear()
        self.requests.clear()
        opened = set()

        def show(path, size=WIDE, place=""):
            address = f"{path.as_uri()}?{next(self.visits)}"  # a new one, so that the page loads afresh
            opened.add(address)
            self.page.set_viewport_size(size)
            self.page.goto(address + place)
            return self.page

        yield show
        assert (self.complaints, self.requests) == ([], opened)


def details(page, which):
    terms, values = (texts(page, f"#{which} {tag}") for tag in ("dt", "dd"))
    return dict(zip(terms, values, strict=True))


def texts(page, selector):
    return page.eval_on_selector_all(selector, "all => all.map((each) => each.textContent)")


def shown_frame(page):
    return page.evaluate("Number(document.querySelector('#frame-details h2').textContent.slice(6))")


def task_names(page, selector):
    return page.eval_on_selector_all(selector, "tasks => tasks.map((task) => task.dataset.task)")


def box_of(page, selector):
    return page.eval_on_selector(selector, "element => element.getBoundingClientRect().toJSON()")


def is_on_screen(page, selector):
    """Whether its middle is in the window, with nothing over it."""
    return page.eval_on_selector(
        selector,
        """element => {
          const { x, y, width, height } = element.getBoundingClientRect();
          return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }""",
    )


def chart_point(page, position, count):
    """Of the frame at `position` among the `count` that are in view."""
    box = box_of(page, "#frames")
    return box["x"] + box["width"] * (position + 0.5) / count, box["y"] + 110


def go_to(page, index):
    page.keyboard.press("g")
    page.keyboard.type(f"{index}\n")


def microseconds(text):
    number, unit = text.split()[:2]
    return float(number) * {"µs": 1, "ms": 1e3, "s": 1e6}[unit.rstrip(",")]
