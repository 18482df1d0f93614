import dataclasses
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from helpers import unavailable
from helpers.cli import read_json, sal_ros
from sal_ros import Frame
from sal_ros.report import page, pictures

NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def result(frame_set, tracked, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    copy = shutil.copytree(frame_set, folder / NAME)
    for kind in ("color", "depth"):
        (copy / kind / "000015.png").rename(copy / kind / "15 <!--<script>.png")
    sal_ros("run", copy, "--out", folder)
    return folder


@pytest.mark.parametrize("width", [375, 1280])
def test_the_report_in_a_browser(result, width):
    if not shutil.which("chromium"):
        unavailable("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), chromium_sandbox=os.geteuid() != 0
        )
        tab = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        problems = []
        requests = []
        tab.on("pageerror", lambda error: problems.append(error))
        tab.on("dialog", lambda dialog: problems.append(dialog))
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto((result / "report.html").as_uri())

        assert tab.inner_text("h1") == NAME
        assert (
            tab.locator(".card").count()
            == tab.locator(".lane").count()
            == tab.locator(".map polygon").count()
            == 6
        )
        assert tab.inner_text(".card").count(" cm") == 1
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert tab.evaluate("document.documentElement.scrollWidth") <= width

        first = tab.get_attribute("#still", "src")
        tab.press("#slider", "End")
        assert tab.inner_text("#caption").startswith("15 <!--<script> · 1.5 s")
        assert tab.get_attribute("#still", "src") != first
        tab.click(".lane", position={"x": 1, "y": 3})
        assert tab.get_attribute("#still", "src") == first
        tab.click("#play")
        tab.wait_for_function("document.getElementById('slider').value > 1")
        assert not problems
        assert [url for url in requests if not url.startswith("data:")] == [
            (result / "report.html").as_uri()
        ]


def test_the_report_s_size_is_bounded_however_long_and_noisy_the_run(tracked):
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    strip = pictures.FrameStrip()
    result = dataclasses.replace(tracked[1][0], frame=Frame(noise), proposals=[])
    for _ in range(300):
        strip.add(result)
    assert [still.number for still in strip.stills] == list(range(0, 300, 4))
    assert len(strip.stills[0].image) < 1.34 * pictures.FRAME_BYTES
    views = page.MOST_CANDIDATES * page.MOST_VIEWS * page.VIEW_BYTES
    assert 1.34 * (pictures.MOST_FRAMES * pictures.FRAME_BYTES + views) < 18e6


def test_meshes_lie_on_the_candidates(result):
    import open3d

    assert "Meshed 6 of 6" in sal_ros("models", result).stdout
    for entry in read_json(result / "candidates.json")["candidates"]:
        mesh = open3d.io.read_triangle_mesh(f"{result}/candidates/{entry['id']}/mesh.ply")
        reach = np.linalg.norm(np.asarray(mesh.vertices) - entry["box"]["center"], axis=1)
        assert mesh.has_vertex_colors()
        assert mesh.get_surface_area() > 0.005
        assert reach.max() < np.linalg.norm(entry["box"]["size"]) / 2 + 0.03


def test_without_open3d_models_says_what_to_install(result):
    program = "import sys; sys.modules['open3d'] = None; from sal_ros.cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "models", result], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "pip install '.[3d]'" in done.stderr
