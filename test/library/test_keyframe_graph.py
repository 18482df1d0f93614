"""The graph spreads a correction as known geometry says, and grows only with the space seen."""

import itertools

import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power
from scipy.spatial.transform import Rotation

from sal_ros.geometry.map_correction import Discrepancy
from sal_ros.geometry.poses import CoordinateFrame, Pose
from sal_ros.geometry.twists import share_of
from sal_ros.localization.keyframe_graph import KeyframeGraph
from sal_ros.localization.pruning import drop_crowded, drop_superseded

MAP = CoordinateFrame("map")


def motion(x=0.0, y=0.0, degrees=0.0):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:2, 3] = Rotation.from_euler("z", degrees, True).as_matrix(), (x, y)
    return matrix


def walk(graph, matrices):
    added = [graph.add(0, "", Pose(each, MAP), path=1) for each in matrices]
    for first, second in itertools.pairwise(added):
        graph.link(first.id, second.id, first.pose.distance_to(second.pose))
    return added


def close(graph, last, actual):
    """The first keyframe stays, and `last` moves to the actual pose."""
    ids = graph.columns.ids
    found = Discrepancy(last.pose, Pose(actual, MAP))
    return graph.deform(found, 1.0 * (ids == last.id), (ids != last.id) & (ids != ids[0]))


def test_a_share_of_a_motion_is_its_matrix_power():
    whole = motion(1, -2, 70)
    expected = fractional_matrix_power(whole, 0.3).real
    assert share_of(whole, 0.3, np.array([5.0, 1, 2])) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("origin", [0, 5e6])
def test_an_error_along_the_path_is_shared_by_the_lengths_of_the_edges(origin):
    graph, places = KeyframeGraph(), np.array([0, 0.2, 0.4, 1.2, 2])
    keyframes = walk(graph, [motion(origin + x) for x in places])
    close(graph, keyframes[-1], motion(origin + 2.2))
    assert [each.pose.position[0] - origin for each in keyframes] == pytest.approx(1.1 * places)


def test_a_loop_whose_heading_drifts_becomes_the_true_circle_again():
    def circle(degrees):
        steps = [motion(1, 0, degrees)] * 60
        return list(itertools.accumulate(steps, np.matmul, initial=np.eye(4)))

    graph, true = KeyframeGraph(), circle(6)
    keyframes = walk(graph, circle(6.12))
    assert np.linalg.norm(keyframes[-1].pose.position) > 1.1
    close(graph, keyframes[-1], true[-1])
    errors = [each.pose.position - pose[:3, 3] for each, pose in zip(keyframes, true, strict=True)]
    assert np.linalg.norm(errors, axis=1).max() < 0.1


def test_a_side_branch_moves_as_one_and_what_is_not_linked_stays():
    graph = KeyframeGraph()
    main = walk(graph, [motion(x) for x in range(5)])
    branch, apart = walk(graph, [motion(2, 1), motion(2, 2)]), walk(graph, [motion(9)])
    graph.link(main[2].id, branch[0].id, 1)
    motions = close(graph, main[-1], motion(4, 0.2, 3)).motions
    assert all(motions[each.id] == pytest.approx(motions[main[2].id]) for each in branch)
    assert apart[0].id not in motions


def test_a_hundred_rounds_keep_two_rounds_worth_of_keyframes_in_one_graph():
    rng, graph, counts = np.random.default_rng(0), KeyframeGraph(), []
    for visit in range(1, 101):
        graph = KeyframeGraph([*graph.keyframes.values()], graph.edges, visit)
        drop_superseded(graph)
        earlier = [*graph.keyframes][-1:]
        places = np.arange(0, 10, 0.4) + rng.uniform(0, 0.4)
        today = walk(graph, [motion(x, rng.normal(0, 0.05)) for x in places])
        for id in earlier:
            graph.link(id, today[-1].id, 0.1)
        counts.append(len(graph.keyframes))
    assert max(counts) <= 2 * len(places) + 3
    assert np.isfinite(graph.path_lengths(today[0].id)).all()


def test_one_view_of_a_changing_scene_keeps_its_first_keyframe_and_its_latest():
    graph = KeyframeGraph()
    for _ in range(50):
        drop_crowded(graph, *walk(graph, [np.eye(4)]), set())
    assert [*graph.keyframes] == [1, 48, 49, 50]
    assert set(graph.take_successors().values()) <= set(graph.keyframes)
