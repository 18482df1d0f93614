"""A robot in a flat is sent to a thing, follows `look_next`, and ends its rounds."""

import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Pose, Quaternion
from nodes.rig import LATCHED, Driver, Remote, RemoteDiscovery, xyz
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from sal_ros.msg import Change, ChangeArray, Checks, Look
from sal_ros.srv import EndRound, GetViewpoint, LookNext
from tf2_msgs.msg import TFMessage

from helpers import unavailable
from helpers.rover import ROOMS, TABLE_Y, Rover, base_pose, place_of
from sal_ros.io.geometry.poses import pose_matrix
from sal_ros.io.messages.decoding import stamp_ns
from sal_ros.io.messages.encoding import transform_fields
from sal_ros.io.results.change_list import compare_results
from sal_ros.nodes.output.messages import build
from sal_ros.simulation.shots import Shot

try:
    from nav2_msgs.action import NavigateToPose
    from nav_msgs.msg import OccupancyGrid
except ImportError:
    unavailable("nav2_msgs is not installed")

EXAMPLE = Path(__file__).parents[2] / "examples/go_to.py"
MOST_LOOKS = 20


def place_in(pose):
    turn = pose.orientation
    return place_of(pose_matrix(xyz(pose.position), (turn.x, turn.y, turn.z, turn.w)))


class RosRover(Rover):
    """Publishes each frame with its TF, and moves on only when the node has processed it."""

    def __init__(self, graph, node, base="base_link"):
        super().__init__(self._publish)
        self.graph, self.node, self._base = graph, node, base
        self._driver = Driver(graph, [None])
        self._tf = graph.node.create_publisher(TFMessage, "/tf", 100)
        self._static = graph.node.create_publisher(TFMessage, "/tf_static", LATCHED)
        self._static.publish(build(transform_fields(0, base, "optical", self.mount)))
        publishers = [self._tf, self._static, *self._driver.publishers.values()]
        graph.wait_until(lambda: all(each.get_subscription_count() for each in publishers))
        graph.await_discovery_by(node.name)
        # However many frames pass until TF has arrived, the story begins from the same state.
        while not (self.wait(1) or node.call(LookNext, "look_next").success):
            pass
        node.reset()
        self.rng = np.random.default_rng(0)

    def _publish(self, frame):
        base = base_pose(*self.place)
        self._tf.publish(build(transform_fields(frame.stamp_ns, "map", self._base, base)))
        self._driver.show(Shot(frame, None, frame.pose))
        self._driver.stamps = iter([frame.stamp_ns])
        self._driver.send()
        self._driver.drain(self.node.proposals)

    def go(self, goal):
        assert goal.header.frame_id == "map"
        x, y, heading = place_in(goal.pose)
        assert self.flat.is_free(x, y) and self.has_stood_at(x, y)
        self.drive(x, y, heading)

    def look_for(self, errand):
        """Film for a second once the example knows of the arrival, and wait for its answer."""
        self.graph.wait_until(lambda: "Arrived." in errand.output or errand.status is not None)
        self.wait(4)
        self.graph.wait_for_exit(errand)

    def follow_looks(self):
        """Return the looks that it has followed."""
        followed = []
        while looks := self.node.call(LookNext, "look_next").looks:
            followed.append(looks[0])
            assert len(followed) <= MOST_LOOKS
            self.go(looks[0].viewpoint.base)
            self.wait(2)
        return followed


class Nav2:
    """An action server with Nav2's name and type, whose goals the test carries out."""

    def __init__(self, graph):
        self.graph, self.goals, self._outcome = graph, [], None
        self.server = ActionServer(
            graph.node,
            NavigateToPose,
            "navigate_to_pose",
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )

    async def _execute(self, handle):
        self._outcome = Future(executor=self.graph.executor)
        self.goals.append(handle)
        getattr(handle, await self._outcome)()
        return NavigateToPose.Result()

    def errand(self, words):
        """Start the example, and return its process and the goal that it sends."""
        known = len(self.goals)
        process = self.graph.run(
            sys.executable, EXAMPLE, words, "--ros-args", "-p", "patience:=300"
        )
        self.graph.wait_until(lambda: len(self.goals) > known or process.status is not None)
        assert process.status is None, process.output
        return process, self.goals[-1].request.pose

    def finish(self, outcome):
        self._outcome.set_result(outcome)


@pytest.mark.usefixtures("real_hub_cache")
def test_it_goes_to_a_thing_and_after_the_next_round_reports_only_that_it_has_moved(
    graph, tmp_path
):
    (config := tmp_path / "robot.yaml").write_text(
        "/**: {ros__parameters: {tf_wait: 2.0, coverage_horizon: 20.0}}"
    )
    arguments = {"world_frame": "map", "learned": "false", "output_dir": tmp_path / "rounds"}
    launch = graph.launch("discovery.launch.xml", recogniser="true", config=config, **arguments)
    node = RemoteDiscovery(graph, "/discovery", launch.node("discovery"))
    recogniser, nav2 = Remote(graph, "/recogniser", launch.node("recogniser")), Nav2(graph)
    news, checks = node.collect(ChangeArray, "changes"), node.collect(Checks, "checks")
    grids = node.collect(OccupancyGrid, "coverage", LATCHED)
    robot = RosRover(graph, node)

    def await_topic(messages):
        graph.wait_until(lambda: messages and stamp_ns(messages[-1]) == robot.stamp)
        return messages[-1]

    def coverage_at(x, y):
        info = (grid := await_topic(grids)).info
        column, row = (((x, y) - xyz(info.origin.position)[:2]) // info.resolution).astype(int)
        is_inside = 0 <= column < info.width and 0 <= row < info.height
        return grid.data[row * info.width + column] if is_inside else -1

    # The first round passes all three tables. The first was left about 9 s ago.
    robot.drive(ROOMS[2] + 0.6)
    listed = node.listing().candidates
    ids = {robot.flat.name_at(xyz(each.box.center.position)): each.id for each in listed}
    assert ids.keys() == robot.flat.things.keys() and len(listed) == len(ids)
    ages = [coverage_at(x, TABLE_Y) for x in ROOMS]
    assert ages == pytest.approx([45, 25, 0], abs=6) and coverage_at(ROOMS[1], 0.8) == -1
    checked = await_topic(checks)
    seconds = {id: each.sec for id, each in zip(checked.ids, checked.last_checked, strict=True)}
    assert seconds[ids["blue can"]] - seconds[ids["red can"]] == pytest.approx(4.7, abs=1.3)

    graph.wait_until(lambda: recogniser.count("looked_at") == len(ids))
    errand, goal = nav2.errand("Where is the bowl?")
    robot.go(goal)
    assert abs(robot.bearing_of("bowl")) < 0.05
    nav2.finish("succeed")
    robot.look_for(errand)
    assert errand.status == 0 and f"candidate {ids['bowl']}." in errand.output
    assert "It is still there." in errand.output

    first = node.call(EndRound, "end_round")
    assert first.success and not first.changes.changes and not first.unchecked
    assert sorted(first.first_seen) == sorted(ids.values())
    assert "no frame yet" in node.call(EndRound, "end_round").message
    answer = node.call(LookNext, "look_next")
    assert {each.id for each in answer.looks if each.reason == Look.STALE} == set(ids.values())
    assert not answer.message

    robot.flat.put("bowl", 2, 0.1)  # Only an unseen surface can lead the robot to that table.
    assert {each.reason for each in robot.follow_looks()} == {Look.STALE, Look.UNSEEN}
    second = node.call(EndRound, "end_round")
    (change,) = second.changes.changes
    assert (change.kind, change.candidate.id) == (Change.MOVED, ids["bowl"])
    assert robot.flat.name_at(xyz(change.candidate.box.center.position)) == "bowl"
    assert abs(change.before.center.position.x - 0.25) < 0.05
    assert not (second.first_seen or second.unchecked)
    assert "moved" in Path(second.report).read_text()
    saved = compare_results(Path(first.folder), Path(second.folder)).changes
    assert {kind: len(each) for kind, each in saved.items() if each} == {"moved": 1, "unchanged": 4}

    def standing():
        return {each.candidate.id: each.kind for message in news for each in message.changes}

    graph.wait_until(lambda: standing().get(ids["bowl"]) == Change.MOVED)

    # In the third round the bowl is taken away, and Nav2 does not always get there.
    robot.flat.take("bowl")
    errand, _ = nav2.errand("bowl")
    nav2.finish("abort")
    assert graph.wait_for_exit(errand) == [1] and "did not reach" in errand.output
    errand, _ = nav2.errand("bowl")
    errand.send_signal(signal.SIGINT)
    graph.wait_until(lambda: nav2.goals[-1].is_cancel_requested)
    nav2.finish("canceled")
    assert graph.wait_for_exit(errand) == [1]
    assert standing() == {ids["bowl"]: Change.MOVED}  # The new round has not taken it back.
    errand, goal = nav2.errand("bowl")
    robot.go(goal)
    nav2.finish("succeed")
    robot.look_for(errand)
    assert errand.status == 2 and "It is gone." in errand.output
    nav2.server.destroy()


def test_goals_without_a_known_base_and_requests_that_cannot_be_met(graph):
    settings = {"world_frame": "map", "learned": False, "tf_wait": 2.0}
    node = RemoteDiscovery(graph, "/discovery", graph.start("discovery_node", **settings))
    assert "No frame has had a pose" in node.call(LookNext, "look_next").message
    robot = RosRover(graph, node, base="chassis")
    robot.drive(0.3)
    id = node.listing().candidates[0].id
    answer = node.call(GetViewpoint, "get_viewpoint", id=id)
    assert answer.success and "Set base_frame" in answer.message
    x, y, heading = place_in(answer.viewpoint.base.pose)
    assert (x, y) == pytest.approx(xyz(answer.viewpoint.camera.position)[:2])
    target = xyz(answer.viewpoint.target)
    assert heading == pytest.approx(np.arctan2(target[1] - y, target[0] - x))

    ended = node.call(EndRound, "end_round")  # It needs no output_dir.
    assert ended.success and id in ended.first_seen and not ended.folder
    looks = node.call(LookNext, "look_next", max_count=1)
    assert len(looks.looks) == 1 < looks.total
    poses = [each.viewpoint.base.pose for each in node.call(LookNext, "look_next").looks]
    rest = node.call(LookNext, "look_next", unreachable=poses)
    assert rest.success and not rest.total
    no_pose = Pose(orientation=Quaternion(w=0.0))
    for bad in ({"max_age": -1.0}, {"max_age": np.nan}, {"unreachable": [no_pose]}):
        answer = node.call(LookNext, "look_next", **bad)
        assert answer.message and not answer.success
    assert not node.call(GetViewpoint, "get_viewpoint", id=999).success
