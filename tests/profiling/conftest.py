import shutil

import pytest

from support.pages import Tab


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
        lean = ["--disable-smooth-scrolling", "--disable-software-rasterizer"]
        yield driver.chromium.launch(executable_path=path, args=[*quiet, *lean])


@pytest.fixture(scope="module")
def tab(browser):
    return Tab(browser)


@pytest.fixture
def show_file(tab):
    with tab.showing() as show:
        yield show
