"""What the report says of frames that are made for the purpose. test_report_use.py works its controls."""

import contextlib
import time
from itertools import pairwise

import pytest

from support.pages import NARROW, box_of, details, go_to, shown_frame, task_names, texts
from support.profiles import AWKWARD_NAMES, TimedSolver, add_game, step
from support.recordings import record_game
from treadle import World
from treadle.apps import scenes
from treadle.profiling.drawing.layout import lay_out
from treadle.profiling.profile import Profile
from treadle.tasks import Pipeline, Scheduler, TaskError

FRAMES, SLOW_ENGINE, FAILED, SLOW_GAME = 40, 10, 20, 30
WRITTEN_NAMES = ["布\u3000の更新", "می\u200cخواهم", "👩\u200d🚀 crew", "a\u00a0b"]  # noqa: RUF001


@pytest.fixture
def show(show_file, tmp_path):
    def show(profile):
        profile.save(tmp_path / "report.html")
        return show_file(tmp_path / "report.html")

    return show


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
    assert texts(page, "#frame-details li") == critical
    threads = sorted({node["thread_name"] for node in graph.nodes.values()})
    assert texts(page, "#timeline .track .name") == [*threads, "cloth stream", "rigid stream"]
    assert set(task_names(page, "#timeline .task")) == set(graph)


def test_clicks_show_a_spikes_cause_a_failure_and_a_task(show, game):
    page = show(game)
    page.click(f"#worst button:has-text('{SLOW_ENGINE}')")
    assert details(page, "frame-details")["engine"].endswith("ms, a spike")
    assert "The main cause is load" in page.text_content("#reason")
    page.click("#held-up button")
    assert details(page, "frame-details")["game"].endswith("ms, a spike")
    assert "Your code between simulate() and wait() held it up" in page.text_content("#reason")
    page.click("#failures button")
    assert page.text_content("#why .alert") == "task 'sound' raised OSError: no <audio> device"
    page.click("#graph [data-task='rigid.kernel']")
    task = details(page, "task-details")
    assert (task["device"], task["after"]) == ("300 µs on rigid stream", "dispatcher.pre_launch")
    assert task_names(page, "#timeline .row[aria-pressed=true]") == ["rigid.kernel"]


def test_a_slow_frame_is_traced_to_its_task_stage_count_and_setting(show):
    page = show(record_game(40, crowded=[5], hitch=9))
    go_to(page, 5)
    assert page.text_content("#why h2") == "Why frame 5 was slow"
    reason = page.text_content("#reason")
    assert "The main cause is cloth.kernel" in reason and "substeps" not in reason
    assert "“contact” grew most, to 52.0 ms against 4.0 ms, as pairs rose from 4,000 to 52,000." in reason
    assert page.text_content("#why .advice") == "To make “contact” cheaper: Lower thickness."
    assert texts(page, "#why code") == ["thickness"]
    assert texts(page, "#stages summary") == ["contact", "links"]
    assert texts(page, "#stages .counts tbody tr:last-child > *") == ["pairs", "52,000", "4,000", "+48,000"]
    page.locator("#stages summary").first.press("Enter")
    assert page.get_by_text("Pushes layers apart.").is_visible()
    go_to(page, 9)
    assert "The main cause is stream level, at 90.0 ms" in page.text_content("#reason")
    assert texts(page, "#why .advice") == []
    go_to(page, 2)
    assert "close to" in page.text_content("#reason") and "slow" not in page.text_content("#why h2")


def test_more_substeps_are_blamed_on_the_frequency_whichever_stage_is_largest(show):
    page = show(record_game(20, finer=[5, 6], crowded=[6]))
    go_to(page, 5)
    assert (
        "“contact” grew most, to 16.0 ms against 4.0 ms, as substeps rose from 5 to 20."
        in page.text_content("#reason")
    )
    assert texts(page, "#why code") == ["frequency", "world.rigid_frequency"]
    go_to(page, 6)
    assert "pairs rose from 4,000 to 52,000" in page.text_content("#reason")
    assert texts(page, "#why code") == ["thickness"]


def test_a_lasting_rise_is_no_spike_but_has_the_worst_frames(show):
    page = show(record_game(100, crowded=range(60, 100)))
    assert details(page, "summary")["spikes"] == "0"
    assert [int(text.partition(":")[0]) >= 60 for text in texts(page, "#worst button")] == [True] * 6


def test_a_loop_of_steps_names_its_scene_and_device_and_has_no_game(show):
    with World("cpu") as world, world.profile(scene="<b>a cape") as profile:
        scenes.cape(world)
        for _ in range(30):
            world.step(1 / 60)
    page = show(profile)
    assert page.text_content("h1") == "<b>a cape" and page.title().startswith("<b>a cape")
    assert page.text_content("#origin").startswith("cpu (")
    assert texts(page, "#frames .title") == ["engine"]
    assert "stages=True" in page.text_content("#stages")


def test_a_failure_in_has_work_marks_its_solvers_first_box(show):
    class Undecided(TimedSolver):
        def has_work(self):
            raise KeyError("level")

    with Pipeline() as pipeline, Profile(pipeline) as profile:
        pipeline.add_solver(Undecided("water"))
        with pytest.raises(TaskError):
            step(pipeline)
    page = show(profile)
    assert page.text_content("#graph [data-task='water.begin_frame'] .note").endswith("failed")
    assert page.text_content("#why summary").endswith("in has_work")


def test_names_stay_text(show):
    def fail(frame):
        raise OSError("</pre><b>")

    names = [*AWKWARD_NAMES, *WRITTEN_NAMES]
    with Pipeline() as pipeline, Profile(pipeline) as profile:
        pipeline.add_solver(TimedSolver("<i>solver", lane="<i>stream"))
        for name in names:
            pipeline.add_task(name, fail)
        with pytest.raises(TaskError):
            step(pipeline)
    page = show(profile)
    for view in ("#graph text", "#timeline .name span", "#ranking th"):
        assert set(names) <= set(texts(page, view))
    assert "<i>solver" in texts(page, "#graph text") and "<i>stream" in texts(page, "#timeline .name")
    assert {f"task '{name}' raised OSError: </pre><b>" for name in WRITTEN_NAMES} <= set(
        texts(page, "#why p")
    )
    for name in names:
        page.evaluate("name => { location.hash = new URLSearchParams({ task: name }) }", name)
        page.wait_for_function(
            "name => document.querySelector('#task-details h2')?.textContent === name", arg=name
        )
    assert page.locator("img, i, main b:not(#meanings b)").count() == 0


def test_a_task_that_is_gone_says_so(show):
    with Pipeline() as pipeline, Profile(pipeline) as profile:
        early = pipeline.add_task("early", id)
        step(pipeline)
        pipeline.remove(early)
        step(pipeline)
    page = show(profile)
    page.click("#ranking td button")
    assert (shown_frame(page), details(page, "task-details")["critical"]) == (0, "yes")
    page.keyboard.press("ArrowRight")
    assert page.text_content("#task-details p") == "It did not run in this frame."


def test_a_comparison_draws_both_distributions_of_each_row(show_file, tmp_path):
    comparison = record_game(20, scene="<i>thin").compare(record_game(30, pairs=9000))
    comparison.save(tmp_path / "comparison.html")
    page = show_file(tmp_path / "comparison.html", NARROW)
    assert texts(page, "#sides h2") == ["Before: <i>thin", "After: arena"]
    assert page.text_content("#summary") == comparison.summary
    row = "#stages .row:nth-child(2)"
    assert texts(page, f"{row} > div")[:3] == ["cloth.kernel: contact", "+125%", "4.0 ms9.0 ms"]
    before, after = (box_of(page, f"{row} path.{side}") for side in ("before", "after"))
    assert before["right"] < after["left"] and before["top"] < after["top"]
    assert page.locator(".distribution").count() == len(comparison.rows)
    assert page.evaluate("document.documentElement.scrollWidth") == NARROW["width"]


def test_an_empty_profile_says_so(show):
    assert details(show(Profile(Pipeline())), "summary") == {"frames": "none were recorded"}
