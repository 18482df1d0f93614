import dataclasses

import numpy as np
import pytest

from helpers.cli import read_json
from helpers.stage import BLUE, GREEN, RED, ROOM, YELLOW, Stage, can, carton, thing, view_from
from sal_ros import Config, Frame
from sal_ros.data.candidate import State
from sal_ros.geometry.box import transform
from sal_ros.io.results.folder import Checkpoint, ResultFolder
from sal_ros.simulation import shapes
from sal_ros.simulation.scene import Body
from sal_ros.simulation.sensor import Sensor
from sal_ros.simulation.shots import table_top

TRIO = {
    "red": can(RED, -0.18, -0.05),
    "green": carton(GREEN, 0.03, 0.14),
    "blue": can(BLUE, 0.2, -0.1),
}
FRONT = [view_from(0)]
DARKNESS = Frame(np.zeros((480, 640, 3), np.uint8))


def place_of(stage, name):
    """In the simulator's world, for a story that began at `FRONT`."""
    box = stage.candidate(name).box
    assert box.frame_id == "sal_ros_odometry_1"
    return transform(FRONT[0], box.center)


def test_fast_blurred_motion_and_dropped_frames():
    stage = Stage()
    stage.play(TRIO, FRONT, repeat=6)
    stage.play(
        TRIO,
        [view_from(d, (x, 0, 0.05)) for d, x in [(6, 0.1), (14, 0.2), (20, 0.05)]],
        Sensor(blur=(4, 1), offset=(4, 0)),
    )
    stage.seconds += 1
    stage.play(TRIO, [view_from(32)], repeat=2)
    stage.assert_one_candidate_each(TRIO)
    assert all(len(set(ids)) == 1 for ids in stage.ids.values())


def test_identical_cans_side_by_side_stay_two():
    stage = Stage()
    cans = {
        "left": can(RED, -0.045, 0),
        "right": can(RED, 0.045, 0),
        "box": carton(GREEN, 0.25, 0.15),
    }
    stage.play(cans, [view_from(degrees) for degrees in range(-28, 29, 7)])
    stage.assert_one_candidate_each(cans)


def test_an_occluded_object_is_out_of_view_and_then_back():
    stage = Stage()
    screen = Body(shapes.box(0.25, 0.02, 0.35).moved((-0.14, -0.22, 0)), ROOM[0].material)
    stage.play(TRIO, FRONT, repeat=6)
    stage.play({**TRIO, "screen": screen}, FRONT, repeat=20)
    assert stage.candidate("red").state is State.OUT_OF_VIEW
    stage.play(TRIO, FRONT)
    assert stage.candidate("red").state is State.VISIBLE
    assert len(set(stage.ids["red"])) == 1


def test_leaving_the_view_and_coming_back_from_another_side():
    stage = Stage(give_poses=True)
    stage.play(TRIO, FRONT, repeat=6)
    stage.play(TRIO, [view_from(90, target=(3, 0, 0))], repeat=35)
    assert {candidate.state for candidate in stage.discovery.candidates()} == {State.OUT_OF_VIEW}
    stage.play(TRIO, [view_from(170)], repeat=2)
    stage.assert_one_candidate_each(TRIO)
    assert all(len(set(ids)) == 1 for ids in stage.ids.values())


@pytest.mark.parametrize("direction", [(1, 0), (0, -1)])
def test_a_carried_object_stays_one_and_its_cloud_does_not_smear(direction):
    stage = Stage()
    for step in [0] * 4 + list(range(11)):
        objects = {
            **TRIO,
            "carried": can(
                YELLOW, *(np.array([-0.08, 0.0]) + np.multiply(direction, 0.018 * step))
            ),
        }
        stage.play(objects, FRONT)
    stage.play(objects, FRONT, repeat=3)
    stage.assert_one_candidate_each(objects)
    assert place_of(stage, "carried") == pytest.approx(objects["carried"].center, abs=0.025)
    assert stage.candidate("carried").box.size[0] < 0.095


def test_a_removed_object_is_gone_and_keeps_its_id_where_it_turns_up():
    stage = Stage()
    stage.play(TRIO, FRONT, repeat=6)
    stage.play({name: TRIO[name] for name in ("green", "blue")}, FRONT, repeat=5)
    assert stage.candidate("red").state is State.GONE
    stage.play({**TRIO, "red": can(RED, 0.05, -0.25)}, FRONT, repeat=6)
    stage.assert_one_candidate_each(TRIO)
    assert stage.candidate("red").id == stage.ids["red"][0]
    assert len(stage.candidate("red").merged) == 1
    assert place_of(stage, "red") == pytest.approx([0.05, -0.25, 0.06], abs=0.025)


def test_a_second_of_a_kind_is_not_taken_for_the_first():
    stage = Stage()
    stage.play(TRIO, FRONT, repeat=6)
    stage.play({**TRIO, "another": can(RED, 0.05, -0.25)}, FRONT, repeat=6)
    stage.assert_one_candidate_each([*TRIO, "another"])


@pytest.mark.parametrize(("degrees", "by"), [(12, "place"), (150, "objects")])
def test_lost_motion_is_noticed_and_recovered_from(degrees, by):
    stage = Stage()
    stage.play(TRIO, FRONT, repeat=6)
    stage.play(TRIO, [view_from(90, target=(3, 0, 0))], repeat=35)
    assert stage.results[-1].world_frame != stage.results[0].world_frame
    assert stage.candidate("red").box.frame_id == stage.results[0].world_frame

    stage.play(TRIO, [view_from(degrees)], repeat=3 if by == "place" else 32)  # 2 s as if blocked
    assert stage.results[-1].world_frame == stage.results[0].world_frame
    assert (FRONT[0] @ stage.results[-1].pose)[:3, 3] == pytest.approx(
        view_from(degrees)[:3, 3], abs=0.1
    )
    stage.play(TRIO, [view_from(degrees)], repeat=3)
    # From behind, a leg of the table may become a candidate too.
    assert len({stage.candidate(name).id for name in TRIO}) == len(TRIO)


def test_a_gap_in_given_poses_is_bridged_in_their_world(shots):
    stage = Stage()
    for number, shot in enumerate(shots[:10]):
        result = stage.show(
            dataclasses.replace(shot.frame, pose=None if number in (6, 7) else shot.pose)
        )
        assert result.is_pose_given == (number not in (6, 7))
        assert result.pose == pytest.approx(shot.pose, abs=0.01)
    assert [candidate.box.frame_id for candidate in stage.discovery.candidates()] == ["world"] * 6


def test_a_stored_candidate_is_listed_and_gets_its_id_back_ten_minutes_later(tmp_path):
    config = Config().updated({"tracking.max_candidates": 1})
    stage, folder = Stage(config, give_poses=True), ResultFolder(tmp_path, config, {})
    stage.play(TRIO, FRONT, repeat=6)
    size = stage.candidate("red").box.size
    stage.seconds += 600
    stage.show(DARKNESS)
    retired = [candidate for result in stage.results for candidate in result.retired]
    assert len(retired) == 2
    assert all(candidate.views for candidate in retired)
    assert sorted(len(candidate.views) for candidate in stage.discovery.candidates()) == [0, 0, 1]
    assert stage.candidate("red").box.size == pytest.approx(size)

    stage.play(TRIO, [view_from(60)])
    assert all(len(set(ids)) == 1 for ids in stage.ids.values())
    for result in stage.results:
        folder.add(result)
    folder.save(Checkpoint.of(stage.discovery))
    entries = read_json(tmp_path / "candidates.json")["candidates"]
    assert [len(entry["views"]) for entry in entries] == [2, 2, 2]
    assert all((tmp_path / view["image"]).exists() for entry in entries for view in entry["views"])


def test_what_shows_for_a_moment_is_no_candidate():
    stage = Stage()
    for number in range(12):
        passing = {"passing": can(YELLOW, -0.3, 0.2)} if number in (4, 5) else {}
        stage.play({**TRIO, **passing}, [view_from(3 * number)])
    assert stage.ids["passing"]
    stage.assert_one_candidate_each(TRIO)


def test_a_candidate_carries_its_object_through_a_weak_frame(shots):
    weak = Frame(shots[8].frame.color)
    stage = Stage()
    for shot in shots[:8]:
        stage.show(shot.frame)
    with_history, alone = stage.show(weak), Stage().show(weak)
    assert {found.id for found in with_history.objects} >= {
        c.id for c in stage.discovery.candidates()
    }
    assert np.mean([p.score for p in with_history.proposals[:6]]) > np.mean(
        [p.score for p in alone.proposals[:6]]
    )


def test_boxes_seen_from_all_round_are_true_to_15_mm_and_views_differ():
    objects = dict(
        enumerate(
            [
                *table_top().objects,
                thing(shapes.box(0.1, 0.05, 0.09).rotated("z", 1), RED, 0.3, -0.24),
            ]
        )
    )
    sizes = [
        (0.17, 0.06, 0.24),
        (0.16, 0.11, 0.05),
        (0.07, 0.07, 0.13),
        (0.09, 0.09, 0.2),
        (0.17, 0.17, 0.07),
        (0.13, 0.13, 0.06),
        (0.1, 0.05, 0.09),
    ]
    stage = Stage()
    stage.play(objects, [view_from(degrees) for degrees in range(0, 300, 6)])
    stage.assert_one_candidate_each(objects)
    for name, size in enumerate(sizes):
        candidate = stage.candidate(name)
        assert candidate.box.size == pytest.approx(size, abs=0.015)
        assert (FRONT[0][:3, :3] @ candidate.box.rotation)[2, 2] > 0.995
        assert len(candidate.cloud.points) <= 3000
        qualities, frames = zip(
            *((v.quality, int(v.frame_name)) for v in candidate.views), strict=True
        )
        assert list(qualities) == sorted(qualities, reverse=True)
        assert len(frames) == 3
        assert np.diff(sorted(frames)).min() >= 4


def test_a_sharp_whole_view_beats_a_blurred_or_cut_one():
    stage = Stage(give_poses=True)
    stage.play(TRIO, FRONT, Sensor(blur=(3.5, 3.5)), repeat=6)
    stage.play(TRIO, FRONT)
    stage.play(TRIO, [view_from(0, (0.33, 0, 0.05))], repeat=2)
    assert stage.candidate("red").views[0].frame_name == "000006"
    assert [len(result.views) for result in stage.results[:5]] == [0, 0, 0, 0, 3]
