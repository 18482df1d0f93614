import dataclasses
import json
import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from helpers import unavailable
from helpers.cli import in_process, read_json, read_labels, read_lines, sal_ros
from sal_ros import Config, Frame
from sal_ros.report import carries, page, pictures
from sal_ros.report.history import History

NAME = "<img src=x onerror=alert(1)>"
LABEL = "\"'></script><script>alert(1)</script>{{7*7}}" + "w" * 120
ALIAS, STRANGER, PAUSE = 77, 88, 30
WIDTHS = pytest.mark.parametrize("width", [375, 1280])


@pytest.fixture(scope="module")
def result(frame_set, tracked, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    copy = shutil.copytree(frame_set, folder / NAME)
    for kind in ("color", "depth"):
        (copy / kind / "000015.png").rename(copy / kind / "15 <!--<script>.png")
    in_process("run", copy, "--out", folder)
    return folder


@pytest.fixture(scope="module")
def eventful(result, tmp_path_factory):
    """A pause after frame 7. 1 has another id until then, 2 comes after it, and 3 is withdrawn."""
    folder = shutil.copytree(result, tmp_path_factory.mktemp("eventful") / "result")

    def new_id(id, number):
        return {1: ALIAS if number < 8 else 1, 2: 2 * (number >= 8), 3: STRANGER}.get(id, id)

    lines = read_lines(folder / "frames.jsonl")
    for number, line in enumerate(lines):
        line["stamp_ns"] += PAUSE * 10**9 * (number >= 8)
        line["objects"] = [each | {"id": new_id(each["id"], number)} for each in line["objects"]]
    (folder / "frames.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    edits = {1: {"merged": [ALIAS], "label": "Red box"}, 2: {"label": LABEL}, 5: {"label": "bowl"}}
    listed = read_json(folder / "candidates.json")["candidates"]
    entries = [each | edits.get(each["id"], {}) for each in listed if each["id"] != 3]
    (folder / "candidates.json").write_text(json.dumps({"format": 1, "candidates": entries}))
    snapshots = [
        each._replace(
            outlines=[(n, *o) for id, *o in each.outlines if (n := new_id(id, each.number))]
        )
        for each in page.snapshots_in(folder / "report.html")
    ]
    (folder / "report.html").write_bytes(page.render_report(folder, snapshots, True))
    return folder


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
    """Opens a page, which must raise no error, open no dialog and fetch nothing."""
    problems, tab = [], browser.new_page(offline=True)
    tab.on("pageerror", lambda error: problems.append(error))
    tab.on("dialog", lambda dialog: problems.append(dialog))
    tab.on(
        "request",
        lambda r: r.url.startswith("data:") or r.is_navigation_request() or problems.append(r),
    )

    def open_page(path, width=1280):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(path.as_uri())
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        return tab

    yield open_page
    tab.close()
    assert not problems


def chosen(tab):
    """The id that each part of the page shows as chosen."""
    parts = ("#cards", "#outlines .shapes", "#map .shapes", "#timeline")
    return [
        tab.eval_on_selector_all(f"{p} .chosen", "all => all.map(e => +e.dataset.id)")
        for p in parts
    ]


def is_in_window(tab, selector):
    box = tab.locator(selector).bounding_box()
    return 0 <= box["y"] + box["height"] / 2 <= 800


def click_pixel(tab, labels, id):
    """In the middle of an object's true mask."""
    tab.locator("#outlines").scroll_into_view_if_needed()
    y, x = np.median(np.nonzero(labels == id), axis=1)
    script = "(svg, [x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()).toJSON()"
    point = tab.eval_on_selector("#outlines", script, [x, y])
    tab.mouse.click(point["x"], point["y"])


@WIDTHS
def test_from_a_card_to_its_frame_and_map(visit, eventful, width):
    tab = visit(eventful / "report.html", width)
    assert tab.inner_text("h1") == NAME
    tab.click("#candidate-2")
    assert chosen(tab) == [[2]] * 4 and int(tab.input_value("#slider")) >= 8
    assert all(
        is_in_window(tab, part) for part in ("#outlines .shapes .chosen", "#details", "#map")
    )
    assert tab.inner_text("#details .label") == LABEL
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    tab.click("#details .views button")
    large, small = (
        tab.locator(f"{p} img").first.bounding_box() for p in ("dialog", "#candidate-2")
    )
    assert large["height"] > 2 * small["height"]


@WIDTHS
def test_from_an_outline_to_its_card(visit, eventful, width):
    tab, labels = visit(eventful / "report.html", width), read_labels(eventful)[0]
    click_pixel(tab, labels, 1)
    assert chosen(tab) == [[1]] * 4 and tab.input_value("#slider") == "0"
    assert "Red box" in tab.inner_text("#details")
    colors = [
        tab.eval_on_selector(part, f"element => getComputedStyle(element).{name}")
        for part, name in [
            ("#outlines .shapes .chosen", "stroke"),
            ("#candidate-1 .chip", "backgroundColor"),
        ]
    ]
    assert colors[0] == colors[1] and tab.text_content("#outlines .tag.chosen") == "1"
    if width < 900:
        tab.click("#back")
    assert is_in_window(tab, "#candidate-1")
    click_pixel(tab, labels, 3)
    assert tab.inner_text("#details").startswith(f"{STRANGER} has no card")


@WIDTHS
def test_each_number_on_the_map_is_legible_and_opens_its_own_object(visit, eventful, width):
    tab = visit(eventful / "report.html", width)
    for id in (1, 2, 4, 5, 6):
        tag = tab.locator(f'#map .tag[data-id="{id}"]')
        assert tag.bounding_box()["height"] > 16
        tag.click()
        assert chosen(tab)[0] == [id]


def test_choosing_any_card_leaves_the_search_box_and_the_list_in_reach(visit, result, tmp_path):
    """Upright views and a long name are what would make the pinned panels grow."""
    folder = shutil.copytree(result, tmp_path / "result")
    for file in folder.glob("candidates/*/view_*.png"):
        cv2.imwrite(str(file), cv2.resize(cv2.imread(str(file)), (150, 480)))
    listed = read_json(folder / "candidates.json")["candidates"]
    listed[0]["label"] = LABEL
    (folder / "candidates.json").write_text(json.dumps({"format": 1, "candidates": listed}))
    snapshots = page.snapshots_in(folder / "report.html")
    (folder / "report.html").write_bytes(page.render_report(folder, snapshots, True))

    tab = visit(folder / "report.html")
    for entry in listed:
        tab.click(f"#candidate-{entry['id']}", timeout=5000)
        assert chosen(tab)[0] == [entry["id"]]
        lowest = "all => Math.max(...all.map(e => e.getBoundingClientRect().bottom))"
        bottom = tab.eval_on_selector_all("#stage .panel", lowest)
        assert bottom <= tab.locator("#search").bounding_box()["y"]
        assert tab.eval_on_selector("#stage", "e => e.scrollHeight") < 800 / 2
        assert is_in_window(tab, "#details .views") and is_in_window(tab, "#details .head")


def test_a_pause_is_no_time_in_sight_and_a_bar_leads_to_a_frame_with_its_object(visit, eventful):
    tab = visit(eventful / "report.html")
    assert "1 pause, 30.0 s" in tab.inner_text("#caveats") and "assume 10" in tab.inner_text(
        "#caveats"
    )
    assert "in sight for 1.6 s" in tab.inner_text("#candidate-1")
    assert tab.inner_text(".axis").split("\n")[::2] == ["0.0 s", "15.8 s", "31.6 s"]
    tab.click('.row[data-id="2"] .lane', position={"x": 1, "y": 5})
    assert chosen(tab) == [[2]] * 4 and tab.inner_text("#caption") == "000008 · 30.8 s"


def test_search_sorting_and_the_keyboard(visit, eventful):
    tab = visit(eventful / "report.html")

    def shown(group):
        return tab.eval_on_selector_all(f"{group} > :visible", "all => all.map(e => +e.dataset.id)")

    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    tab.wait_for_function("document.getElementById('slider').value > 1")
    tab.press("#slider", "End")
    tab.select_option("#sort", "name")
    assert shown("#cards")[:3] == shown("#timeline")[:3] == [2, 5, 1]
    for text, expected in [("BO", [5, 1]), (str(ALIAS), [1]), ("<script>", [2]), ("cat", [])]:
        tab.fill("#search", text)
        assert shown("#cards") == shown("#timeline") == expected
    tab.fill("#search", "bo")
    for key in ("Tab", "Tab", "ArrowRight", "Enter"):
        tab.keyboard.press(key)
    assert chosen(tab) == [[1]] * 4


def test_stills_give_crops_and_a_batch_links_both_ways(visit, short_set, recording, tmp_path):
    options = "--out", tmp_path / "out", "--stills", "--no-depth", "--end", 0.15, "--jobs", 2
    said = sal_ros("run", short_set, recording, *options).stdout
    folder = tmp_path / "out/short"
    count = sum(len(line["objects"]) for line in read_lines(folder / "frames.jsonl"))
    assert count > 8 and f"2 frames, {count} objects" in said
    for entry in read_json(folder / "candidates.json")["candidates"]:
        assert (folder / entry["views"][0]["image"]).exists()

    tab = visit(folder / "report.html", 375)
    assert tab.inner_text("#figures").split() == [f"{count}objects", "2images"]
    assert tab.locator("#cards .card img").count() == count and not tab.locator("#timeline").count()
    assert "unrelated stills" in tab.inner_text("#caveats") and "no depth" in tab.inner_text(
        "#caveats"
    )
    tab.click("text=All recordings")
    tab.click("a >> text=recording")
    assert tab.inner_text("h1") == "recording"


def test_two_cameras_that_see_one_thing_count_its_time_once(tmp_path):
    seen = {"pose": None, "objects": [{"id": 1, "box": None}]}
    lines = [
        seen | {"camera": camera, "stamp_ns": n * 10**8 - lag}
        for n in range(10, 30)
        for camera, lag in [("front", 0), ("rear", 10**7)]
    ]
    (tmp_path / "frames.jsonl").write_text("\n".join(map(json.dumps, lines)))
    history = History(tmp_path, {1: 1}, len(lines), set())
    assert history.duration == history.seconds_seen(1) == pytest.approx(2) and not history.pauses


def test_the_report_s_size_is_bounded_however_long_and_noisy_the_run(tracked, result, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    strip = pictures.FrameStrip(Config().output, 300)
    for _ in range(300):
        strip.add(dataclasses.replace(tracked[1][0], frame=Frame(noise), proposals=[]))
    assert [each.number for each in strip.snapshots] == list(range(0, 300, 3))
    assert len(strip.snapshots[0].image) < 1.34 * pictures.FRAME_BYTES

    folder = shutil.copytree(result, tmp_path / "many")
    (entry, *_) = read_json(folder / "candidates.json")["candidates"]
    entries = [entry | {"id": id, "label": "&" * 200, "views": []} for id in range(1, 1000)]
    (folder / "candidates.json").write_text(json.dumps({"candidates": entries}))
    text = len(page.render_report(folder, [], True))
    frames = pictures.MOST_FRAMES * (1.34 * pictures.FRAME_BYTES + 1.3 * pictures.OUTLINE_BYTES)
    views = 1.34 * (page.PICTURE_BYTES + 7 * page.MOST_CHANGES * page.CHANGE_BYTES)
    events = 1.34 * 2 * carries.MOST_CARRIES * carries.PICTURE_BYTES
    assert text + frames + views + events < 20e6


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
