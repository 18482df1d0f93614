import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from helpers import unavailable
from helpers.cli import in_process
from sal_ros.simulation.export import write_frame_set


@pytest.fixture(scope="session")
def short_set(shots, tmp_path_factory):
    """Just long enough to give candidates."""
    folder = tmp_path_factory.mktemp("recordings") / "short"
    write_frame_set(shots[:6], folder)
    return folder


@pytest.fixture(scope="session")
def short_result(short_set, tmp_path_factory):
    out = tmp_path_factory.mktemp("short_result")
    in_process("run", short_set, "--out", out, "--proposals", 5, "--video")
    return out


@pytest.fixture
def recording(short_set, tmp_path):
    return shutil.copytree(short_set, tmp_path / "recording")


@pytest.fixture
def earlier(short_result, tmp_path):
    return shutil.copytree(short_result, tmp_path / "earlier")


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        unavailable("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), chromium_sandbox=os.geteuid() != 0
        )


@pytest.fixture
def visit(browser):
    """Opens a file or an address. The page must raise no error and ask no other place."""
    problems, opened, tab = [], ["data:"], browser.new_page()
    tab.on("pageerror", lambda error: problems.append(error))
    tab.on("dialog", lambda dialog: problems.append(dialog))
    tab.on(
        "request",
        lambda r: r.url.startswith((*opened,)) or r.is_navigation_request() or problems.append(r),
    )

    def open_page(page, width=1280):
        opened.append(address := page if isinstance(page, str) else page.as_uri())
        tab.context.set_offline(address.startswith("file:"))
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(address)
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        return tab

    yield open_page
    tab.close()
    assert not problems
