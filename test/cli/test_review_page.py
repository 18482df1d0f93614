"""Corrections in the page of `sal-ros review`, by buttons and by keys."""

import contextlib
import itertools
import re
import shutil
import subprocess

import pytest

import sal_ros
from helpers.browser import WIDTHS, is_uncovered, shown
from helpers.cli import COMMAND, in_process, read_json
from sal_ros.report.page import MOST_CARDS

NAME = "Zoë\u2019s <b>tin</b>"


@pytest.fixture(scope="module")
def first_visit(frame_set, tmp_path_factory):
    folder = tmp_path_factory.mktemp("review") / "monday"
    in_process("run", frame_set, "--out", folder, "--end", 0.75)
    return folder


@pytest.fixture
def result(first_visit, tmp_path):
    return shutil.copytree(first_visit, tmp_path / "monday")


@contextlib.contextmanager
def review(folder):
    """Runs the command, and yields the address that it prints."""
    with subprocess.Popen(
        [*COMMAND, "review", folder], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


def settled(tab):
    tab.wait_for_selector("body[aria-busy=false]")
    return tab


def names_on(tab):
    script = "all => all.map(e => [+e.dataset.id, e.dataset.name || null])"
    return dict(tab.eval_on_selector_all("#cards .card", script))


def names_in(folder):
    return {e["id"]: e["label"] for e in read_json(folder / "candidates.json")["candidates"]}


@WIDTHS
def test_corrections_by_buttons_last_through_a_restart_and_a_second_visit(
    visit, result, frame_set, tmp_path, width
):
    with review(result) as address:
        tab = visit(address, width)
        named, kept, merged, rejected, *others = shown(tab)
        tab.click(f"#candidate-{named}")
        tab.fill("#name", NAME)
        tab.click("#save")
        assert NAME in settled(tab).inner_text("#title")
        tab.click(f"#candidate-{kept}")
        tab.click("#merge")
        tab.click(f"#candidate-{merged}")
        tab.click("#join")
        settled(tab).click(f"#candidate-{rejected}")
        tab.click("#reject")
        assert settled(tab).inner_text("#toast span") == f"Rejected {rejected}."
        expected = dict.fromkeys([kept, *others]) | {named: NAME}
        assert names_on(tab) == expected and is_uncovered(tab, "#cards .chosen")
        assert f"{len(expected) - 1} unnamed" in tab.inner_text("#kinds")
        assert tab.locator("#map .shapes > *").count() == len(expected)

    tab.fill("#name", "too late")
    tab.click("#save")
    assert "not saved" in settled(tab).inner_text("#toast")
    assert tab.input_value("#name") == "too late"

    in_process("run", frame_set, "--start", 0.4, "--map", result, "--out", tmp_path / "tuesday")
    with review(result) as address:
        for page in (address, result / "report.html", tmp_path / "tuesday/report.html"):
            assert names_on(visit(page, width)) == expected
            assert tab.locator(f"#rejected-{rejected}").count() == 1
            assert str(merged) in tab.get_attribute(f"#candidate-{kept}", "data-merged").split()

        visit(address, width).click("#undo")
        assert names_on(settled(tab)) == expected | {rejected: None}
        tab.click(f"#candidate-{kept}")
        tab.click("#split")
        assert merged in shown(settled(tab))


def test_doubtful_entries_are_settled_by_keys_alone_without_waiting(visit, result):
    ids = [*names_in(result)]
    with sal_ros.edit(result) as editor:
        editor.suggest_label(ids[0], "bowl", 0.5)
        editor.suggest_label(ids[1], "toilet", 0.5)
    with review(result) as address:
        tab = visit(address)
        # Confirm, clear and reject one each; then name two, and skip the last.
        tab.keyboard.type("dycxrjar\ncup\n\n")
        expected = dict(zip(ids, ["bowl", None, None, "jar", "cup", None], strict=True))
        del expected[ids[2]]
        assert names_on(settled(tab)) == names_in(result) == expected
        assert shown(tab) == [ids[5]] and tab.inner_text("#check") == "To check 1"

        tab.keyboard.press("Escape")
        tab.keyboard.type("m999\n")
        assert "no candidate 999" in settled(tab).inner_text("#toast")
        tab.keyboard.type(f"m{ids[4]}\n")
        assert ids[4] not in names_on(settled(tab)) and names_in(result)[ids[5]] == "cup"
        tab.keyboard.type("uu")
        assert names_on(settled(tab)) == names_in(result) == expected | {ids[4]: None}
        assert tab.get_attribute("#cards .chosen", "data-id") == str(ids[4])

        tab.click("#rejected summary")
        tab.click(".restore")
        assert ids[2] in names_on(settled(tab)) and ids[2] in names_in(result)


def test_the_last_of_very_many_entries_can_be_found_seen_and_corrected(
    browser, frame_set, tmp_path
):
    photos, result = tmp_path / "photos", tmp_path / "result"
    for kind, number in itertools.product(("color", "depth"), range(MOST_CARDS // 5)):
        (photos / kind).mkdir(parents=True, exist_ok=True)
        (photos / kind / f"{number}.png").symlink_to(frame_set / kind / "000000.png")
    shutil.copy(frame_set / "camera_info.yaml", photos)
    in_process("run", photos, "--out", result, "--stills")
    *_, last = ids = [*names_in(result)]
    assert len(ids) > MOST_CARDS
    with review(result) as address, contextlib.closing(browser.new_page()) as tab:
        tab.goto(address)
        assert shown(tab) == ids
        tab.keyboard.type(f"/{last}\nrjar\n")
        assert names_on(settled(tab))[last] == names_in(result)[last] == "jar"
        pictures = tab.locator(f"#candidate-{last} img, #details img")
        while not pictures.evaluate_all("all => all.every(image => image.complete)"):
            tab.wait_for_timeout(50)
        assert min(pictures.evaluate_all("all => all.map(image => image.naturalWidth)")) > 0
