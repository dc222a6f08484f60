import shutil
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from treadle import Box, Fabric, Sphere, TreadleError, World
from treadle.geometry.drawables import Drawables, Strands
from treadle.pictures.figure import figure_of
from treadle.pictures.framing import Lens
from treadle.pictures.shot import Shot

pytest.importorskip("plotly")
playwright = pytest.importorskip("playwright.sync_api")


@pytest.fixture(scope="module")
def fall():
    """A ball that falls beside a post, and a cloth that is there for the first half."""
    with World("cpu") as world, world.record(size=(400, 360)) as recording:
        world.add_body(Box((0.1, 1, 0.1)), (1, 0, 0), kind="static")
        world.add_body(Sphere(0.3), (0, 1, 0))
        cloth = world.add_cloth(Fabric.grid(3, 3, plane="xy", pinned="top"), origin=(-1, 0, 0))
        for frame in range(6):
            world.step(0.1)
            if frame == 2:
                world.remove(cloth)
    return recording


def test_frames_hold_only_what_changes(fall):
    figure = fall.figure()
    assert (len(figure.data), len(figure.frames)) == (3, 6)
    assert len(figure.frames[0].data) == 2


def test_a_world_is_a_figure_with_y_up_even_if_empty():
    with World("cpu") as world:
        assert not world.figure().frames
        world.add_body(Box((1, 2, 3)), (0, 10, 0))
        box, *lines = world.figure(debug="shapes").data
    assert (box.z.min(), box.z.max(), box.x.max()) == (8, 12, 3)
    assert [each.type for each in lines] == ["scatter3d"]


def test_hair_is_thinned_to_fit_a_notebook():
    points = np.random.default_rng(0).random((10_000, 31, 3), np.float32)
    (hair,) = figure_of([Shot(Drawables(strands=[Strands("hair", points, 1e-5)]))], Lens(1000)).data
    assert 50_000 < len(hair.x) < 200_000


def test_without_plotly_it_says_what_to_install(fall, monkeypatch):
    monkeypatch.setattr("treadle.pictures.figure.find_spec", lambda name: None)
    with pytest.raises(TreadleError, match="pip install plotly"):
        fall.figure()


def test_the_page_plays_and_turns_in_a_browser(fall, tmp_path):
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("needs Chromium on PATH")

    def seen():
        """The ball's centre on the screen, and how much of the cloth shows."""
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        red, green, blue = np.asarray(Image.open(BytesIO(page.screenshot())).convert("RGB"), int).T
        return np.argwhere((green > red + 30) & (green > blue)).mean(axis=0), (red > 2 * green + 20).sum()

    fall.save(tmp_path / "fall.html")
    with playwright.sync_playwright() as driver:
        flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-background-networking"]
        page = driver.chromium.launch(executable_path=path, args=flags).new_page(
            viewport={"width": 420, "height": 380}
        )
        errors, requests = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "fall.html").as_uri())
        page.wait_for_selector(".updatemenu-button")
        high, cloth_before = seen()
        page.locator(".updatemenu-button").first.click()
        plot = "document.querySelector('.js-plotly-plot')"
        page.wait_for_function(f"{plot}.layout.sliders[0].active == 5")
        low, cloth_after = seen()
        eye = page.evaluate(f"{plot}.layout.scene.camera.eye")
        for _ in range(30):  # Plotly drops a drag for a moment after it has played
            page.mouse.move(200, 150)
            page.mouse.down()
            page.mouse.move(120, 150, steps=3)
            page.mouse.up()
            page.wait_for_timeout(200)
            if (turn := abs(page.evaluate(f"{plot}.layout.scene.camera.eye.y") - eye["y"])) > 0.1:
                break
    assert turn > 0.1
    assert low[1] > high[1] + 30
    assert cloth_before > 100 > cloth_after
    assert (errors, len(requests)) == ([], 1)
