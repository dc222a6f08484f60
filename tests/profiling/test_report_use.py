"""The report's controls, on a small recording, a large one, and one from a GPU."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from support.pages import (
    NARROW,
    WIDE,
    box_of,
    chart_point,
    details,
    go_to,
    is_on_screen,
    microseconds,
    shown_frame,
    task_names,
    texts,
)
from support.recordings import record_game
from treadle import Profile

# From record_migration.py, on an H100.
RECORDED = Path(__file__).with_name("recorded") / "h100.profile"
SIZES = pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])


class Report(NamedTuple):
    path: Path
    profile: Profile
    times: np.ndarray
    hitch: int  # in "stream level"
    failure: int  # the first, in "sound"

    def index(self, position):
        return int(self.times["index"][position])


def recorded():
    return Profile.load(RECORDED), 42, 50


def small():
    return record_game(50, hitch=12, failing=[20], held_up=30), 12, 20


def large():
    profile = record_game(3600, crowded=range(1000, 1040), hitch=2500, failing=range(2000, 3600), held_up=300)
    return profile, 2500, 2000


@pytest.fixture(scope="module")
def report(request, tmp_path_factory):
    profile, *events = request.param()
    path = tmp_path_factory.mktemp("report") / "report.html"
    profile.save(path)
    return Report(path, profile, profile.times, *events)


def pytest_generate_tests(metafunc):
    """A test whose name starts with a recording's is for that one alone."""
    kinds = [small, large, recorded]
    named = [kind for kind in kinds if metafunc.function.__name__.startswith(f"test_{kind.__name__}_")]
    metafunc.parametrize("report", named or kinds, indirect=True, scope="module")


def frames_in_view(page):
    page.wait_for_function("() => location.hash.includes('view=')")
    first, last = re.search(r"view=(\d+)-(\d+)", page.evaluate("location.hash")).groups()
    return int(first), int(last)


def test_it_says_what_it_is_of_ranks_tasks_and_leads_to_the_worst_frame_and_a_failure(show_file, report):
    page, typical = show_file(report.path), report.profile.graph().graph["index"]
    assert (shown_frame(page), page.text_content("#typical")) == (typical, f"Typical: {typical}")
    assert "typical" in page.text_content("#verdict")
    assert page.text_content("h1") in ("arena", "cape and pile")
    assert re.search(r"\d{4}-\d\d-\d\d \d\d:\d\d", page.text_content("#origin"))
    assert texts(page, "#meanings b") == ["Engine", "Game"] and is_on_screen(page, "#meanings")
    for column, order in ((2, "mean"), (5, "worst")):
        page.locator(f"[data-order={order}]").press("Enter")
        times = list(map(microseconds, texts(page, f"#ranking td:nth-child({column})")))
        assert times == sorted(times, reverse=True) and len(times) > 10
    page.click("#worst button")
    assert shown_frame(page) == report.index(report.times["engine"].argmax())
    assert re.search(r"\d+ cut off, up to", page.text_content("#frames [data-part=engine]"))
    assert page.get_attribute("#frames [data-part=engine] .cuts", "d")
    go_to(page, report.hitch)
    assert "The main cause is stream level" in page.text_content("#reason")
    page.click("#failures button")
    assert shown_frame(page) == report.failure
    assert re.search(r"\.py, line \d+, in play_sound$", page.text_content("#why summary"))
    assert "raise OSError" in page.text_content("#why pre") and "call_with" not in page.text_content(
        "#why pre"
    )
    assert page.text_content("#graph [data-task=sound] .note").endswith("failed")
    assert page.locator("*").count() < 2500


def test_the_address_keeps_the_place_and_the_box_takes_a_number(show_file, report):
    page = show_file(report.path, place="#frame=nonsense&view=9-&zoom=x")
    for typed, index in [(10**7, report.index(-1)), ("", report.index(-1)), (report.hitch, report.hitch)]:
        go_to(page, typed)
        assert (shown_frame(page), page.input_value("#number")) == (index, str(index))
    page.keyboard.press("+")
    page.click("#timeline .row[data-task=sound] .name")
    page.locator("#zoom").fill("2")
    page.wait_for_function("() => location.hash.includes('zoom=2')")
    ticks = texts(page, "#frames > .tick")
    page.reload()
    assert (shown_frame(page), texts(page, "#frames > .tick")) == (report.hitch, ticks)
    assert (page.text_content("#task-details h2"), page.input_value("#zoom")) == ("sound", "2")


def test_a_click_takes_the_frame_under_it_and_a_drag_zooms_in(show_file, report):
    page, count = show_file(report.path), len(report.times)
    hitch, in_a_pixel = report.hitch - report.index(0), count / box_of(page, "#frames")["width"]
    for position in (0, hitch - 9, hitch + 9, count - 1):
        page.mouse.click(*chart_point(page, position, count))
        assert abs(shown_frame(page) - report.index(position)) <= in_a_pixel
        assert page.text_content("#readout").startswith(f"Frame {shown_frame(page)}: engine ")
    page.click(f"#frames [data-peak='{hitch}']")
    assert shown_frame(page) == report.hitch
    page.mouse.move(*chart_point(page, hitch - 12, count))
    page.mouse.down()
    page.mouse.move(*chart_point(page, hitch + 12, count))
    page.mouse.up()
    first, last = frames_in_view(page)
    assert first < report.hitch < last < first + 30
    page.mouse.click(*chart_point(page, report.hitch + 1 - first, last + 1 - first))
    assert shown_frame(page) == report.hitch + 1
    for button, index in [("Previous frame", report.hitch), ("Next frame", report.hitch + 1)]:
        page.click(f"[aria-label='{button}']")
        assert shown_frame(page) == index
    page.click("#overview", position={"x": box_of(page, "#overview")["width"] - 8, "y": 5})
    assert int(texts(page, "#frames > .tick")[-1]) > last
    page.click("[data-do=showAll]")
    assert page.is_hidden("#overview")


def test_keys_work_after_a_click_on_the_slider_and_reach_tasks(show_file, report):
    page = show_file(report.path, place=f"#frame={report.failure - 1}")
    page.click("#zoom")
    zoom, worst = page.input_value("#zoom"), report.index(report.times["engine"].argmax())
    for key, index in [
        ("n", report.failure),
        ("ArrowRight", report.failure + 1),
        ("p", report.failure),
        ("w", worst),
    ]:
        page.keyboard.press(key)
        assert shown_frame(page) == index
    assert page.input_value("#zoom") == zoom
    page.focus("#frames")
    for key, position in [("End", -1), ("ArrowRight", -1), ("ArrowLeft", -2), ("Home", 0)]:
        page.keyboard.press(key)
        assert shown_frame(page) == report.index(position)
    page.keyboard.type("jjjk")
    assert page.text_content("#task-details h2") == task_names(page, "#timeline .row.task")[1]
    assert is_on_screen(page, "#timeline .row[aria-pressed=true] .name")
    page.keyboard.press("Escape")
    page.evaluate("scrollBy(0, document.getElementById('timeline').getBoundingClientRect().top - 200)")
    go_to(page, report.failure)  # whose traceback lengthens the page above
    assert box_of(page, "#timeline")["top"] == pytest.approx(200, abs=2)
    assert page.is_hidden("#task-details")
    page.focus("#graph .task")
    for key in ("ArrowRight", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.text_content("#task-details h2") == task_names(page, "#graph .task")[1]


@SIZES
def test_every_task_is_named_and_a_clicked_one_stays_in_sight(show_file, report, size):
    page, graph = show_file(report.path, size), report.profile.graph()
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
    assert is_on_screen(page, "#number")
    names = texts(page, "#timeline .row.task .name span:first-child")
    assert sorted(names) == sorted(name for name, node in graph.nodes.items() if node["kind"] != "gate")
    clipped = "all => all.filter((each) => each.textContent && each.scrollWidth > each.clientWidth).length"
    assert page.eval_on_selector_all("#timeline .name, #timeline .bar", clipped) == 0
    row = "#timeline .row[data-task='sound']"
    page.click(f"{row} .name")
    for selector in ("#task-details h2", "#close-up [aria-pressed=true]", "#number", f"{row} .name"):
        assert is_on_screen(page, selector), selector
    box, view = box_of(page, "#graph [aria-pressed=true]"), box_of(page, ".scrolling:has(#graph)")
    assert view["left"] <= box["left"] < box["right"] <= view["right"]
    row = "#timeline .row[data-task='cloth.kernel']"
    page.click(f"{row} .name")
    middles = []
    for zoom in "0363":
        page.locator("#zoom").fill(zoom)
        host, device = (box_of(page, f"{row} .{kind}") for kind in ("host", "device"))
        middles.append((host["left"] + device["right"]) / 2)
    assert np.ptp(middles) < 8
    assert 0 <= box_of(page, f"{row} .name")["left"] < 50


def test_large_stretches_and_repeated_failures_hide_nothing(show_file, report):
    page = show_file(report.path, place="#frame=0")
    assert details(page, "summary")["frames"] == "3,600"
    hitch, stretch, *_ = texts(page, "#worst button")
    assert (hitch, stretch) == ("2500: 102 ms", "1000–1039: up to 60.2 ms")  # noqa: RUF001
    assert texts(page, "#failures button") == ["2000: sound, and 1,599 more times"]
    visited = []
    for _ in range(5):
        page.keyboard.press("n")
        visited.append(shown_frame(page))
    assert visited == [300, pytest.approx(1020, abs=20), 2000, 2500, 2500]


def test_recorded_frames_have_two_streams_and_stages_on_each_device(show_file, report):
    page = show_file(report.path)
    gpu, cpu = re.match(r"(cuda:\d \(.+\)), then (cpu \(.+?\))", page.text_content("#origin")).groups()
    assert texts(page, "#moves button") == [f"75: to {cpu}"]
    streams, usual = [], details(page, "frame-details")["device"]
    for index, device in [(74, gpu), (76, cpu)]:
        go_to(page, index)
        assert details(page, "frame-details")["device"] == device
        is_told = f"It ran on {device}, and the typical frame on {usual}." in page.text_content("#reason")
        assert is_told == (device != usual)
        streams += texts(page, "#timeline .track:has(.device) .name")
        assert sorted(task_names(page, "#stages h3 button")) == ["cloth.kernel", "rigid.kernel"]
        assert len(texts(page, "#stages summary")) > 3 and texts(page, "#stages .counts td")
    assert len(set(streams)) == 4


def test_recorded_waits_are_not_called_a_tasks_longest_stage(show_file, report):
    page = show_file(report.path)
    go_to(page, 40)
    assert texts(page, "#stages summary")[0].startswith("waiting")
    assert "rigid.kernel" in page.text_content("#reason")
    assert "longest stage is “solve”" in page.text_content("#reason")
