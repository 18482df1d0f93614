import base64
import dataclasses
import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from helpers.browser import WIDTHS, is_uncovered, shown
from helpers.cli import in_process, read_json, read_labels, read_lines, sal_ros
from helpers.pictures import decoded
from sal_ros import Config, Frame
from sal_ros.report import page, pictures
from sal_ros.report.history import History

NAME = "<img src=x onerror=alert(1)>"
LABEL = "\"'></script><script>alert(1)</script>{{7*7}}" + "w" * 120
ALIAS, STRANGER, PAUSE = 77, 88, 30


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
    edits = {
        1: {"merged": [ALIAS], "label": "Red box"},
        2: {"label": LABEL},
        4: {"label": "Ann's coffee mug"},
    }
    edits[5] = {"label": "bowl", "suggested_label": "bowl", "label_score": 0.55}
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


def chosen(tab):
    """The id that each part of the page shows as chosen."""
    parts = ("#cards", "#outlines .shapes", "#map .shapes", "#timeline")
    return [
        tab.eval_on_selector_all(f"{p} .chosen", "all => all.map(e => +e.dataset.id)")
        for p in parts
    ]


def rewritten(folder, entries, snapshots=None):
    """Replaces a result's entries, and returns its new page."""
    snapshots = page.snapshots_in(folder / "report.html") if snapshots is None else snapshots
    listing = read_json(folder / "candidates.json") | {"candidates": entries}
    (folder / "candidates.json").write_text(json.dumps(listing))
    (folder / "report.html").write_bytes(page.render_report(folder, snapshots, True))
    return folder / "report.html"


def click_pixel(tab, labels, id):
    """In the middle of an object's true mask."""
    tab.locator("#outlines").scroll_into_view_if_needed()
    y, x = np.median(np.nonzero(labels == id), axis=1)
    script = "(svg, [x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()).toJSON()"
    point = tab.eval_on_selector("#outlines", script, [x, y])
    tab.mouse.click(point["x"], point["y"])


@WIDTHS
def test_the_page_opens_with_counts_by_kind_that_lead_to_their_cards(visit, eventful, width):
    tab = visit(eventful / "report.html", width)
    assert tab.inner_text("h1") == NAME and is_uncovered(tab, "#cards .card")
    counts = tab.locator("#kinds button:visible").all_inner_texts()
    assert counts[1:] == ["1 bowl", "1 box", "1 mug", "1 unnamed"] and "<script>" in counts[0]
    for kind, ids in [("mug", [4]), ("unnamed", [6])]:
        tab.click(f"#kinds [value={kind}]")
        assert shown(tab) == ids
    tab.click("#show-all")
    assert sorted(shown(tab)) == [1, 2, 4, 5, 6]


@WIDTHS
def test_a_card_tells_where_and_when_and_shows_the_frame_of_then(visit, result, width):
    tab = visit(result / "report.html", width)
    entry = read_json(result / "candidates.json")["candidates"][0]
    card = f"#candidate-{entry['id']}"
    tab.click(card)
    for part in (card, "#details"):
        assert entry["where"] in tab.text_content(part)
        assert f"last seen at {entry['last_seen_ns'] / 1e9:.1f} s" in tab.text_content(part)
    stored = cv2.imread(str(result / entry["last_seen_image"]))
    embedded = tab.get_attribute("#details .last-seen img", "src").partition(",")[2]
    assert cv2.absdiff(decoded(base64.b64decode(embedded)), stored).mean() < 4
    small = tab.locator("#details .last-seen img").bounding_box()
    tab.click("#details .last-seen button")
    assert tab.locator("dialog img").bounding_box()["width"] > 1.2 * small["width"]


@WIDTHS
def test_from_an_outline_to_its_card(visit, eventful, width):
    tab, labels = visit(eventful / "report.html", width), read_labels(eventful)[0]
    tab.click("#tabs [data-tab=frames]")
    click_pixel(tab, labels, 1)
    assert chosen(tab) == [[1]] * 4 and tab.input_value("#slider") == "0"
    assert "Red box" in tab.inner_text("#title")
    colors = [
        tab.eval_on_selector(part, f"element => getComputedStyle(element).{name}")
        for part, name in [
            ("#outlines .shapes .chosen", "stroke"),
            ("#candidate-1 .chip", "backgroundColor"),
        ]
    ]
    assert colors[0] == colors[1] and tab.text_content("#outlines .tag.chosen") == "Red box"
    click_pixel(tab, labels, 3)
    assert tab.inner_text("#details").startswith(f"{STRANGER} has no card")
    click_pixel(tab, labels, 1)
    tab.click("#tabs [data-tab=list]")
    assert is_uncovered(tab, "#candidate-1")


@WIDTHS
def test_each_tag_on_the_plan_is_legible_and_opens_its_own_object(visit, eventful, width):
    tab = visit(eventful / "report.html", width)
    tab.click("#tabs [data-tab=plan]")
    texts = {1: "Red box", 2: LABEL[:19] + "…", 4: "Ann's coffee mug", 5: "bowl", 6: "6"}
    for id, text in texts.items():
        tag = tab.locator(f'#map .tag[data-id="{id}"]')
        assert tag.bounding_box()["height"] > 16 and tag.text_content() == text
        tag.click()
        assert chosen(tab)[0] == [id] and is_uncovered(tab, "#map .tag.chosen")
        tab.click("#close")
    tab.click('#map .tag[data-id="5"]')
    width_without_stroke = "shape => shape.getBBox().width * shape.getScreenCTM().a"
    before = tab.locator("#map .shapes .chosen").evaluate(width_without_stroke)
    tab.click("#zoom-in")
    after = tab.locator("#map .shapes .chosen").evaluate(width_without_stroke)
    assert after == pytest.approx(2 * before, rel=0.02)
    assert is_uncovered(tab, "#map .tag.chosen")

    tab.click("#zoom-in")
    tab.click("#zoom-in")
    start = tab.locator("#map .shapes .chosen").bounding_box()
    x, y = start["x"] + start["width"] / 2, start["y"] + start["height"] / 2
    tab.mouse.move(x, y)
    tab.mouse.down()
    tab.mouse.move(x + 30, y, steps=3)
    tab.mouse.up()
    dragged = tab.locator("#map .shapes .chosen").bounding_box()
    assert dragged["x"] - start["x"] == pytest.approx(30, abs=1)


@WIDTHS
def test_choosing_any_card_leaves_the_list_in_reach(visit, result, tmp_path, width):
    """Upright views and a long name are what would make the panels grow."""
    folder = shutil.copytree(result, tmp_path / "result")
    for file in folder.glob("candidates/*/view_*.png"):
        cv2.imwrite(str(file), cv2.resize(cv2.imread(str(file)), (150, 480)))
    listed = read_json(folder / "candidates.json")["candidates"]
    listed[0]["label"] = LABEL
    listed += [each | {"id": 100 * n + each["id"]} for n in (1, 2) for each in listed]

    tab = visit(rewritten(folder, listed), width)
    for entry in listed:
        tab.click(card := f"#candidate-{entry['id']}")
        assert chosen(tab)[0] == [entry["id"]]
        assert all(is_uncovered(tab, part) for part in (card, "#title", "#close", "#tabs"))
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        if width > 900:
            assert is_uncovered(tab, "#search") and is_uncovered(tab, "#map .tag.chosen")
    tab.click("#search")
    tab.click("#close")
    assert chosen(tab)[0] == [] and "#" not in tab.url


def test_a_given_frame_rate_is_not_called_an_assumption(visit, short_set, tmp_path):
    in_process("run", short_set, "--out", tmp_path, "--fps", 25, "--end", 0.05)
    header = visit(tmp_path / "report.html").inner_text("header")
    assert "given rate of 25" in header and "--fps" not in header and "assume" not in header


def test_a_pause_is_no_time_in_sight_and_a_bar_leads_to_a_frame_with_its_object(visit, eventful):
    tab = visit(eventful / "report.html")
    assert "1 pause, 30.0 s" in tab.inner_text("#caveats") and "assume 10" in tab.inner_text(
        "#caveats"
    )
    tab.click("#candidate-1")
    assert "in sight for 1.6 s" in tab.inner_text("#details")
    tab.click("#tabs [data-tab=frames]")
    assert tab.inner_text(".axis").split("\n")[::2] == ["0.0 s", "15.8 s", "31.6 s"]
    tab.click('.row[data-id="2"] .lane', position={"x": 1, "y": 5})
    assert chosen(tab) == [[2]] * 4 and tab.inner_text("#caption") == "000008 · 30.8 s"

    tab.click("#play")
    tab.wait_for_function("document.getElementById('slider').value != 8")
    tab.press("#slider", "End")
    assert tab.inner_text("#play") == "Play"


def test_search_knows_plurals_synonyms_wider_words_and_sentences(visit, eventful):
    tab = visit(eventful / "report.html")
    tab.select_option("#sort", "name")
    assert shown(tab) == [2, 4, 5, 1, 6]
    searches = {"BO": [5, 1], str(ALIAS): [1], "<script>": [2], "boxes": [1], "cups": [4]}
    searches |= {"Where is the mug?": [4], "ann\u2019s": [4], "dishes": [4, 5], "cat": []}
    for text, expected in searches.items():
        tab.fill("#search", text)
        assert shown(tab) == expected, text
    assert tab.inner_text("#count") == "0 of 5. Words cannot find the 1 without a name."


def test_the_keyboard_goes_through_the_list_and_the_doubtful_entries(visit, eventful):
    tab = visit(eventful / "report.html")

    def after(*keys):
        for key in keys:
            tab.keyboard.press(key)
        return chosen(tab)[0]

    order = shown(tab)
    assert after("j") == order[:1] and after("ArrowDown") == order[4:]  # There are four columns.
    assert after("ArrowLeft", "k") == order[2:3] and after("Escape") == []
    assert after("/", "m", "u", "g", "Enter") == [4]
    doubtful = [id for id in order if id in (5, 6)]  # One has a weak guess, and one no name.
    assert after("d") + after("j") == shown(tab) == doubtful
    assert after("j") == doubtful[:1] and tab.inner_text("#check") == "To check 2"
    assert after("x", "r") == doubtful[:1] and not tab.locator("#reject").count()


def test_a_link_to_a_merged_id_opens_its_candidate(visit, eventful):
    tab = visit(f"{(eventful / 'report.html').as_uri()}#candidate-{ALIAS}")
    assert chosen(tab) == [[1]] * 4 and tab.url.endswith("#candidate-1")


def test_places_without_a_scale_are_drawn_and_a_missing_one_is_explained(visit, result, tmp_path):
    folder = shutil.copytree(result, tmp_path / "result")
    lost, *listed = read_json(folder / "candidates.json")["candidates"]
    for entry in listed:
        entry |= {"box": None, "unscaled_box": entry["box"] | {"frame_id": "sal_ros_unscaled_1"}}
    tab = visit(rewritten(folder, [lost | {"box": None}, *listed]))
    assert tab.locator("#map .shapes > *").count() == len(listed)
    assert "scale is unknown" in tab.inner_text("#legend") and tab.is_hidden("#scale")
    tab.click(f"#candidate-{lost['id']}")
    assert "not on the plan" in tab.inner_text("#details")


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_an_earlier_release_s_result_gets_a_page(visit, tmp_path, version):
    folder = Path(__file__).parents[1] / "released" / version / "result"
    (tmp_path / "report.html").write_bytes(page.render_report(folder, [], True))
    tab = visit(tmp_path / "report.html")
    ids = [each["id"] for each in read_json(folder / "candidates.json")["candidates"]]
    assert shown(tab) == ids and tab.locator("#map .tag").count() == len(ids)
    assert ("Walls need" in tab.inner_text("#legend")) == (version == "0.1.0")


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
    assert len(shown(tab)) == count and not tab.locator("#timeline, #map").count()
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
    for name in (entry["views"][0]["image"], entry["last_seen_image"]):
        cv2.imwrite(str(folder / name), noise[:150, :200])
    entries = [entry | {"id": id, "label": f"{id:&>200}"} for id in range(1, 1000)]
    outlines = [(1, 1, "M" + "0" * pictures.OUTLINE_BYTES)]
    frame = strip.snapshots[0]._replace(image="0" * (pictures.FRAME_BYTES * 4 // 3))
    report = rewritten(folder, entries, [frame._replace(outlines=outlines)] * pictures.MOST_FRAMES)
    assert 15e6 < report.stat().st_size < 20e6
    assert report.read_text().count("data:image/jpeg") == 2 * page.MOST_CARDS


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
