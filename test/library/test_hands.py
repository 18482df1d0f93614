"""What hands do: picking things up, carrying and leaving them, and the record of that."""

import csv
import dataclasses
import itertools
import shutil

import cv2
import numpy as np
import pytest

from helpers.cli import in_process, read_json, sql
from helpers.detections import CAMERA, GREEN, Rig, Square, around
from helpers.stage import BLUE, RED, ROOM, can, carton, view_from
from sal_ros import Config, Discovery, load_map, save_map
from sal_ros.config import Workspace
from sal_ros.data.event import FOUND_IN_HAND, LIFTED, LOST_IN_HAND, PUT_DOWN, Event
from sal_ros.data.privacy import BLANK
from sal_ros.detection import detector
from sal_ros.io.results import map_objects
from sal_ros.io.results.folder import Checkpoint
from sal_ros.mapping.lifecycle import carrying
from sal_ros.mapping.lifecycle.carries import in_sequence
from sal_ros.report.recorder import Recorder
from sal_ros.report.wording import place
from sal_ros.simulation.scene import Scene
from sal_ros.simulation.shots import film

HELD = 0.3  # the share of an outline beside a hand
with_and_without_depth = pytest.mark.parametrize("has_depth", [True, False])


def by_hand(candidate):
    return [each for each in candidate.history if each.is_by_hand]


def reasons(candidate):
    return [each.reason for each in by_hand(candidate)]


def is_carried(rig, id):
    table = rig.map._table
    return table.records["is_carried"][table.row(id)]


def carry(rig, xs, **options):
    for x in xs:
        (id,) = rig.show(Square(x=x, contact=HELD), **options)
    return id


def lifted(has_depth=True):
    """A square has rested at x = 40 for a second, and is now in a hand at x = 80."""
    rig = Rig(has_depth)
    rig.show(Square(x=40), frames=10)
    return rig, carry(rig, range(40, 84, 4))


@with_and_without_depth
@pytest.mark.parametrize("every", [1, 2, 5])
def test_a_carry_has_its_two_times_and_places_at_any_rate(has_depth, every):
    rig = Rig(has_depth)
    rig._numbers = itertools.count(0, every)
    for number in range(0, 80, every):  # It is held from 2 s to 6 s, and moves from 2.5 s to 5.5 s.
        x = 40 + 2 * np.clip(number - 25, 0, 30)
        rig.show(Square(x=x, contact=HELD * (20 <= number < 60)))
    (candidate,) = rig.map.candidates()
    picked_up, left = by_hand(candidate)
    assert candidate.was_handled and not is_carried(rig, candidate.id)
    assert (picked_up.kind, left.kind) == ("picked_up", "left")
    assert reasons(candidate) == [LIFTED, PUT_DOWN]
    assert picked_up.stamp_ns / 1e9 == pytest.approx(2.5, abs=0.2) and left.stamp_ns == 6 * 10**9
    assert picked_up.roi.x == pytest.approx(30, abs=2) and left.roi == Square(x=100).roi
    for event, x in [(picked_up, 40), (left, 100)]:
        if has_depth:
            assert event.position == pytest.approx([(x - 80) / CAMERA.fx, 0, 1], abs=0.02)
        assert event.world_frame == ("map" if has_depth else None)


def test_a_thing_that_travels_with_the_camera_is_carried_though_the_image_keeps_it_still():
    rig = Rig(has_depth=False)
    rig.show(Square(), frames=10)
    assert is_carried(rig, carry(rig, [80] * 10, pan=3))


@with_and_without_depth
def test_a_pause_in_the_hand_or_a_moment_without_contact_ends_no_carry(has_depth):
    rig, id = lifted(has_depth)
    carry(rig, [80] * 60)
    rig.show(Square(x=80), frames=3)
    carry(rig, range(80, 110, 3))
    assert is_carried(rig, id) and reasons(*rig.map.candidates()) == [LIFTED]


@with_and_without_depth
def test_a_hand_that_rests_on_a_thing_covers_it_or_nudges_it_marks_nothing(has_depth):
    rig = Rig(has_depth)
    rig.show(Square(side=30), frames=10)
    for x, side in [(80, 30)] * 30 + [(77, 24), (75, 20), (73, 16)] * 5 + [(84, 30)] * 60:
        rig.show(Square(x=x, side=side, contact=HELD))
    assert not any(each.was_handled or by_hand(each) for each in rig.map.candidates())


def test_neither_a_turning_camera_nor_motion_without_a_hand_marks_anything():
    rig = Rig(has_depth=False)
    for x in range(120, 40, -3):
        rig.show(Square(x=x, y=30, contact=HELD), Square(y=90, color=GREEN), pan=3)
    assert [each.was_handled for each in rig.map.candidates()] == [False, False]


@with_and_without_depth
def test_a_thing_that_leaves_the_view_in_a_hand_is_left_where_it_was_last_seen(has_depth):
    rig, id = lifted(has_depth)
    rig.show(frames=10)
    assert is_carried(rig, id)
    rig.show(frames=15)
    (candidate,) = rig.map.candidates()
    assert not is_carried(rig, id) and reasons(candidate) == [LIFTED, LOST_IN_HAND]
    assert by_hand(candidate)[1].roi == Square(x=80).roi


def test_a_carry_goes_on_while_the_thing_is_too_near_to_have_depth():
    rig, id = lifted()
    for x in range(80, 110, 2):
        rig.show(Square(x=x, contact=HELD, measured=float(x >= 96)))
    assert is_carried(rig, id) and reasons(*rig.map.candidates()) == [LIFTED]


def test_a_thing_that_is_first_seen_in_a_hand_says_so():
    rig = Rig()
    carry(rig, range(40, 100, 4))
    assert reasons(*rig.map.candidates()) == [FOUND_IN_HAND]


def test_a_saved_map_ends_the_carry_and_the_running_one_goes_on():
    rig, id = lifted()
    saved = rig.map.snapshot()
    assert reasons(*saved.candidates([id])) == [LIFTED, LOST_IN_HAND]
    assert is_carried(rig, id) and not saved.table.records["is_carried"].any()


def test_two_ids_of_one_carry_merge_into_one_sequence():
    rig, first = lifted(has_depth=False)
    for x in range(40, 84, 4):
        (second,) = rig.show(Square(x=x, y=20, color=GREEN, contact=HELD))
    update, duplicates = rig.tracker.update, {first: second}
    rig.tracker.update = lambda *both: update(*both)._replace(duplicates=duplicates)
    rig.show(Square(x=80, y=20, color=GREEN, contact=HELD))
    assert rig.ids == {first: (second,)} and is_carried(rig, first)
    duplicates.clear()
    rig.show(frames=25)
    (candidate,) = rig.map.candidates()
    assert reasons(candidate) == [LIFTED, LOST_IN_HAND]
    assert [each.roi.y for each in by_hand(candidate)] == [50, 10]


def test_a_jump_back_in_time_ends_a_carry():
    rig, id = lifted()
    rig._numbers = itertools.count()
    rig.show(Square(x=80), frames=8)
    assert not is_carried(rig, id) and reasons(*rig.map.candidates()) == [LIFTED, LOST_IN_HAND]


@pytest.mark.parametrize(
    ("timed", "kept"),
    [
        ({0: LIFTED, 1: LOST_IN_HAND, 5: FOUND_IN_HAND, 6: PUT_DOWN}, [0, 6]),
        ({0: LIFTED, 1: LIFTED, 5: PUT_DOWN, 6: PUT_DOWN}, [0, 6]),
        ({0: LIFTED, 1: PUT_DOWN, 2: LIFTED, 3: PUT_DOWN}, [0, 1, 2, 3]),
        ({0: LIFTED, 1: LOST_IN_HAND, 60: FOUND_IN_HAND}, [0, 1, 60]),
    ],
)
def test_only_carries_that_overlap_or_continue_become_one(timed, kept):
    events = [
        Event("left" if reason in (LOST_IN_HAND, PUT_DOWN) else "picked_up", 1, s * 10**9, reason)
        for s, reason in timed.items()
    ]
    assert [each.stamp_ns // 10**9 for each in in_sequence(events)] == kept


def test_the_places_of_events_follow_a_correction_of_the_map():
    rig, _ = lifted()
    (before,) = by_hand(*rig.map.candidates())
    rig.correct(around(x=0.5), {1: 1})
    (after,) = by_hand(*rig.map.candidates())
    assert np.subtract(after.position, before.position) == pytest.approx([0.5, 0, 0])


def test_a_position_without_a_scale_is_not_called_metres():
    assert " m " in place((1, 2, 3), "map") and " m " not in place((1, 2, 3), "sal_ros_unscaled_1")


START, END, NOON_NS = -0.2, 0.0, 1_772_452_800 * 10**9  # The day is 2026-03-02.
CORNER = np.s_[:60, :80]


@pytest.fixture(scope="module")
def moving_can():
    """At 10 Hz a can slides along the table from frame 8 to frame 18, beside a carton."""
    frames = []
    for number in range(28):
        x = np.interp(number, [8, 18], [START, END])
        scene = Scene([can(RED, x, -0.05), carton(BLUE, 0.2, 0.1), *ROOM])
        (shot,) = film(scene, [view_from(0)], seed=number, zoom=0.5)
        frames.append(dataclasses.replace(shot.frame, pose=shot.pose, stamp_ns=number * 10**8))
    return frames


def watch(frames, settings=None, **options):
    """A hand seems to touch every object from the sixth frame to the twentieth."""
    discovery = Discovery(Config(learned=False).updated(settings or {}), **options)
    describe = detector.describe_objects
    with pytest.MonkeyPatch.context() as patch:
        for number, frame in enumerate(frames):
            contact = HELD * (5 <= number < 20)
            patch.setattr(
                detector,
                "describe_objects",
                lambda *all, c=contact: [dataclasses.replace(e, contact=c) for e in describe(*all)],
            )
            discovery.process(frame)
    return discovery


def events_of(discovery):
    (handled,) = [each for each in discovery.candidates() if each.was_handled]
    return by_hand(handled)


def is_blank(image):
    return np.abs(image.astype(int) - BLANK).mean() < 2


def ignoring_the_corner(frame):
    ignore = np.zeros(frame.color.shape[:2], bool)
    ignore[CORNER] = True
    return dataclasses.replace(frame, ignore=ignore)


@pytest.fixture(scope="module")
def watched(moving_can):
    return watch(moving_can)


@pytest.fixture(scope="module")
def saved(watched, tmp_path_factory):
    save_map(watched, folder := tmp_path_factory.mktemp("hands") / "first")
    return folder


def test_each_event_has_the_place_and_the_frame_with_the_thing_outlined(watched, moving_can):
    for event, x in zip(events_of(watched), (START, END), strict=True):
        assert event.position[:2] == pytest.approx((x, -0.05), abs=0.04)
        frame = moving_can[event.stamp_ns // 10**8]
        is_drawn = cv2.absdiff(event.picture.image, frame.color).max(axis=2) > 90
        assert cv2.boundingRect(is_drawn.view(np.uint8)) == pytest.approx(event.roi, abs=7)


def test_the_last_picture_of_a_carried_thing_shows_where_it_was_left(watched, moving_can):
    for discovery in (watched, watch(moving_can[:22])):
        (handled,) = [each for each in discovery.candidates() if each.was_handled]
        ended = discovery.snapshot().objects.candidates([handled.id])[0]
        assert ended.last_seen.stamp_ns >= 20e8 and ended.last_seen_image.shape == (240, 320, 3)
        assert ended.last_seen.roi == pytest.approx(events_of(watched)[1].roi, abs=4)


def test_optical_flow_shows_the_carry_without_depth(moving_can):
    frames = [dataclasses.replace(each, depth=None, pose=None) for each in moving_can]
    picked_up, left = events_of(watch(frames))
    assert 6e8 <= picked_up.stamp_ns <= 10e8 and 20e8 <= left.stamp_ns <= 21e8


def test_pictures_leave_out_what_is_ignored_or_outside_the_workspace(moving_can, watched):
    assert not is_blank(events_of(watched)[0].picture.image[CORNER])
    for discovery in (
        watch(map(ignoring_the_corner, moving_can)),
        watch(moving_can, workspace=Workspace(max_y=0.2)),
    ):
        assert all(is_blank(each.picture.image[CORNER]) for each in events_of(discovery))
    discovery.workspace = Workspace(max_y=0.15)
    assert [each.picture for each in events_of(discovery)] == [None, None]


def test_without_whole_frames_new_and_earlier_pictures_are_crops(moving_can, saved):
    settings = {"output.whole_frames": False}
    for discovery in (watch(moving_can, settings), watch([], settings, map=load_map(saved))):
        for event in events_of(discovery):
            assert max(event.picture.image.shape) <= 1.3 * max(event.roi[2:]) + 1


def test_only_the_latest_events_keep_their_pictures(moving_can, monkeypatch):
    monkeypatch.setattr(carrying, "MOST_PICTURES", 1)
    assert [bool(each.picture) for each in events_of(watch(moving_can))] == [False, True]


def test_events_last_through_a_visit_whose_mask_blanks_their_files(
    watched, saved, moving_can, tmp_path
):
    rows = sql(saved, "SELECT kind, frame, world_frame FROM events WHERE x NOT NULL")
    assert rows == [(each.kind, each.frame_name, "world") for each in events_of(watched)]
    later = watch([ignoring_the_corner(moving_can[-1])], map=load_map(saved))
    save_map(later, tmp_path / "second")
    events = events_of(Discovery(map=load_map(tmp_path / "second")))
    for old, new in zip(events_of(watched), events, strict=True):
        assert old[:8] == new[:8] and new.position == pytest.approx(old.position, abs=0.01)
    files = [*tmp_path.glob("second/candidates/*/*.jpg")]
    assert len(files) == 4 and all(is_blank(cv2.imread(str(each))[CORNER]) for each in files)


def test_events_outlast_the_loss_of_the_map_and_of_a_picture(saved, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "copy")
    (folder / "map.sqlite").unlink()
    next(folder.glob("candidates/*/left_*.jpg")).write_bytes(b"damaged")
    events = events_of(Discovery(map=load_map(folder)))
    assert [(e.kind, bool(e.picture)) for e in events] == [("picked_up", True), ("left", False)]


def test_a_map_whose_events_have_no_places_still_opens(watched, tmp_path, monkeypatch):
    columns = dict(itertools.islice(map_objects.EVENTS.columns.items(), 5))
    with monkeypatch.context() as patch:
        patch.setattr(map_objects, "EVENTS", map_objects.EVENTS._replace(columns=columns))
        save_map(watched, tmp_path / "old")
    assert all(each.history for each in Discovery(map=load_map(tmp_path / "old")).candidates())


def record(discovery, frame, folder, **about):
    recorder = Recorder(
        folder, discovery.config, {"input": "clip", **about}, origin=discovery.origin
    )
    recorder.add(Discovery(discovery.config).process(frame))
    recorder.save(Checkpoint.of(discovery, is_last=True), finished=True)
    return (folder / "report.html").read_text()


def test_the_report_and_the_csv_give_times_of_day_where_the_recording_has_them(
    watched, moving_can, tmp_path
):
    folders = [tmp_path / name for name in ("plain", "dated", "later")]
    for each in folders:
        each.mkdir()
    page = record(watched, moving_can[0], folders[0])
    assert "<b>Left</b> at 2.0 s" in page and page.count("outlined in frame") == 2
    page = record(watched, moving_can[0], folders[1], start_time="2026-03-02T07:41:10+02:00")
    assert "<b>Left</b> at 07:41:12<" in page
    later = Discovery(Config(learned=False), map=load_map(folders[1]))
    assert "<b>Left</b> at 07:41:12 on 2026-03-02" in record(later, moving_can[0], folders[2])

    in_process("export", folders[1], "--format", "csv", "--out", tmp_path / "list.csv")
    row = next(csv.DictReader((tmp_path / "list.csv").read_text("utf-8-sig").splitlines()))
    assert (row["first_seen_s"], row["first_seen_at"]) == ("0.0", "2026-03-02 07:41:10+02:00")


def test_a_recording_that_ends_in_a_hand_lists_the_last_sighting(moving_can, tmp_path):
    frames = [dataclasses.replace(e, stamp_ns=NOON_NS + e.stamp_ns) for e in moving_can[:18]]
    page = record(watch(frames), frames[0], tmp_path)
    (events,) = filter(
        None, (e["handling"] for e in read_json(tmp_path / "candidates.json")["candidates"])
    )
    assert [each["reason"] for each in events] == [LIFTED, LOST_IN_HAND]
    assert all((tmp_path / each["image"]).exists() for each in events)
    assert "Last seen in a hand</b> at " in page and ":01<br>" in page
