"""The report, as a user meets it in a browser."""

import contextlib
import shutil
import time
from itertools import pairwise

import pytest

from support.profiles import AWKWARD_NAMES, TimedSolver, add_game, step
from treadle.profiling.drawing.layout import lay_out
from treadle.profiling.profile import Profile
from treadle.tasks import Pipeline, Scheduler, TaskError

playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")

FRAMES, SLOW_ENGINE, FAILED, SLOW_GAME = 40, 10, 20, 30


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
        yield driver.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a profile's report. It may log nothing, open no dialog and ask for nothing but itself."""
    path = tmp_path / "report.html"
    page, complaints, requests = browser.new_page(viewport={"width": 1400, "height": 1000}), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on("request", lambda request: requests.append(request.url))

    def show(profile):
        profile.save(path)
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert (complaints, requests) == ([], [path.as_uri()])


@pytest.fixture(scope="module")
def game():
    with Pipeline(Scheduler(2)) as pipeline, Profile(pipeline) as profile:
        add_game(pipeline, [FAILED])
        pipeline.add_task(
            "load", lambda frame: time.sleep(0.2 * (frame.index == SLOW_ENGINE)), before="input"
        )
        for index in range(FRAMES):
            frame = pipeline.simulate(1 / 60)
            time.sleep(0.3 if index == SLOW_GAME else 0.002)
            with contextlib.suppress(TaskError):
                frame.wait()
    return profile


def details(page, which):
    terms, values = (page.locator(f"#{which} {tag}").all_text_contents() for tag in ("dt", "dd"))
    return dict(zip(terms, values, strict=True))


def shown_frame(page):
    return int(page.text_content("#frame-details h2").removeprefix("Frame "))


def task_names(page, selector):
    return page.locator(selector).evaluate_all("tasks => tasks.map((task) => task.dataset.task)")


def click_chart(page, position, count):
    box = page.locator("#frames .rule").first.bounding_box()
    page.mouse.click(box["x"] + box["width"] * (position + 0.5) / count, box["y"] - 20)


def test_it_opens_on_a_typical_frame_laid_out_as_the_drawing_is(show, game):
    page, graph = show(game), game.graph()
    assert shown_frame(page) == graph.graph["index"]
    assert details(page, "summary")["frames"] == str(FRAMES)
    boxes = page.locator("#graph .task").evaluate_all(
        "tasks => tasks.map((task) => [task.dataset.task, task.firstChild.x.baseVal.value])"
    )
    assert dict(boxes) == pytest.approx({name: box.x for name, box in lay_out(graph).boxes.items()}, abs=0.1)
    critical = [name for name in graph.critical_path if graph.nodes[name]["kind"] != "gate"]
    assert sorted(task_names(page, "#graph .task.critical")) == sorted(critical)
    steps = page.locator("#graph .step").evaluate_all(
        "steps => steps.map((step) => [step.textContent, step.firstChild.cx.baseVal.value])"
    )
    assert dict(steps) == {str(step): dict(boxes)[name] for step, name in enumerate(critical, 1)}
    edges = set(pairwise(graph.critical_path)) & set(graph.edges)
    assert page.locator("#graph .edge.critical").count() == len(edges)
    assert details(page, "frame-details")["critical path"].splitlines() == graph.critical_path
    threads = sorted({node["thread_name"] for node in graph.nodes.values()})
    assert page.locator("#tracks li").all_text_contents() == [*threads, "cloth stream", "rigid stream"]
    assert set(task_names(page, "#timeline .task")) == set(graph)


def test_clicks_show_a_frame_a_spikes_cause_a_failure_and_a_task(show, game):
    page = show(game)
    click_chart(page, SLOW_ENGINE, FRAMES)
    assert shown_frame(page) == SLOW_ENGINE
    assert details(page, "frame-details")["engine"].endswith("ms, a spike")
    page.click(f"#spikes button:has-text('{SLOW_GAME}: ')")
    assert details(page, "frame-details")["game"].endswith("ms, a spike")
    page.click("#spikes .failed")
    assert page.text_content("#frame-details .alert") == "task 'sound' raised OSError: no <audio> device"
    assert page.text_content("#graph [data-task=sound] .note").endswith("failed")
    page.click("#graph [data-task='rigid.kernel']")
    task = details(page, "task-details")
    assert (task["stream"], task["device"]) == ("rigid stream", "300 µs (median 300 µs)")
    assert task["after"] == "dispatcher.pre_launch"
    page.locator("#zoom").fill("8")
    page.locator("#timeline [data-task='cloth.kernel']").first.click()
    assert page.text_content("#task-details h2") == "cloth.kernel"
    assert task_names(page, "#graph [aria-pressed=true]") == ["cloth.kernel"]


def test_the_keyboard_reaches_frames_spikes_and_tasks(show, game):
    page, times = show(game), game.times
    marked = sorted({FAILED, *times["index"][times["engine_spike"] | times["game_spike"]].tolist()})
    page.keyboard.press("Tab")
    for key, index in [("End", 39), ("ArrowRight", 39), ("ArrowLeft", 38), ("Home", 0)]:
        page.keyboard.press(key)
        assert shown_frame(page) == index
    for key, index in [*(("n", index) for index in marked if index), ("n", marked[-1]), ("p", marked[-2])]:
        page.keyboard.press(key)
        assert shown_frame(page) == index
    page.locator("#spikes button").last.focus()
    for key in ("Tab", "ArrowLeft", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.text_content("#task-details h2") == task_names(page, "#graph .task")[1]


def test_names_stay_text(show):
    with Pipeline() as pipeline, Profile(pipeline) as profile:
        pipeline.add_solver(TimedSolver("<i>solver", lane="<i>stream"))
        for name in AWKWARD_NAMES:
            pipeline.add_task(name, id)
        step(pipeline)
    page = show(profile)
    assert {*AWKWARD_NAMES, "<i>solver"} <= set(page.locator("#graph text").all_text_contents())
    assert "<i>stream" in page.locator("#tracks li").all_text_contents()
    for name in AWKWARD_NAMES:
        page.locator("#graph").get_by_role("button", name=name, exact=True).dispatch_event("click")
        assert page.text_content("#task-details h2") == name
    assert page.locator("img, b, i").count() == 0


def test_a_long_profile_makes_a_small_page_and_a_click_finds_its_marked_frame(show):
    with Pipeline() as pipeline, Profile(pipeline) as profile:
        early = pipeline.add_task("early", lambda frame: 1 / (frame.index - 1000))
        step(pipeline, 1000)
        with pytest.raises(TaskError):
            step(pipeline)
        pipeline.remove(early)
        step(pipeline, 2599)
    page = show(profile)
    assert details(page, "summary")["frames"] == "3,600"
    assert page.locator("*").count() < 300
    click_chart(page, 1008, 3600)
    assert shown_frame(page) == 1000
    page.click("#graph [data-task=early]")
    page.keyboard.press("ArrowRight")
    assert page.text_content("#task-details p") == "It did not run in this frame."


def test_an_empty_profile_says_so(show):
    assert details(show(Profile(Pipeline())), "summary") == {"frames": "none were recorded"}
