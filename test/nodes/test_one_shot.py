"""One call gives the objects of one frame, from a triggered camera or from a stream."""

import itertools

import numpy as np
import pytest
from nodes.rig import LATCHED, Driver, launched, points_of, xyz
from sal_ros.srv import DetectObjects, ForgetCandidate, HoldCandidate
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage

from helpers.bags import SECOND
from helpers.missions import four_things
from helpers.ros import PATIENCE
from helpers.stage import BLUE, GREEN, can, thing
from sal_ros.io.messages.decoding import stamp_ns
from sal_ros.io.messages.encoding import time_fields, transform_fields
from sal_ros.nodes.output.messages import build
from sal_ros.nodes.runtime.worker import WorkQueue
from sal_ros.simulation import shapes

MINUTE = 60 * SECOND


class Cell:
    """A camera that is fixed before a can, a carton, and a can on a tray."""

    def __init__(self, graph, **arguments):
        self.graph, self.world = graph, four_things()
        self.world.things[3] = can(BLUE, 0.2, 0).moved((0, 0, 0.05))
        self.world.things[4] = thing(shapes.box(0.22, 0.18, 0.05), GREEN, 0.2, 0)
        self.shot, self.now = self.world.shoot(), 1000 * SECOND
        self.node, self.driver = launched(graph, **arguments), Driver(graph, [self.shot])
        self._static = graph.node.create_publisher(TFMessage, "/tf_static", LATCHED)
        self._static.publish(build(transform_fields(0, "base_link", "optical", self.world.pose)))
        # DDS loses what is sent before both sides know each other.
        while not ((answer := self.answer(self.ask(self.trigger() - 1, 1.0))).success):
            assert self.now < PATIENCE * MINUTE, answer.message

    def trigger(self, later=MINUTE, alter=None):
        self.now += later
        self.driver.stamps = itertools.repeat(self.now)
        return self.driver.send(alter)

    def ask(self, stamp, timeout=float(PATIENCE), **fields):
        fields |= {"newer_than": build(time_fields(stamp)), "timeout": timeout}
        return self.graph.request(DetectObjects, "/discovery/detect_objects", **fields)

    def answer(self, request):
        self.graph.wait_until(request.done)
        return request.result()

    def leave_waiting(self, stamp):
        """A request that the node has taken, as a later one has since timed out."""
        request = self.ask(stamp, 3600.0)
        assert "No frame newer" in self.answer(self.ask(stamp, 0.5)).message
        assert not request.done()
        return request

    def parts(self, answer):
        """The answer's objects, by the number of the thing that each one's mask fits."""
        parts = {}
        for each in answer.objects:
            mask, roi = np.zeros(self.shot.labels.shape, bool), each.roi
            window = mask[roi.y_offset :, roi.x_offset :][: roi.height, : roi.width]
            window[:] = np.reshape(each.mask.data, window.shape)
            for number in self.world.things:
                truth = self.shot.labels == number
                if (mask & truth).sum() > 0.8 * (mask | truth).sum():
                    parts[number] = each
        return parts


@pytest.fixture(scope="module")
def cell(shared_graph):
    return Cell(shared_graph, world_frame="base_link", triggered=True)


def test_one_trigger_gives_every_part_and_the_node_answers_meanwhile(cell):
    cell.node.reset()
    request = cell.leave_waiting(cell.now)
    assert not cell.node.listing().candidates
    stamp, answer = cell.trigger(), cell.answer(request)
    assert (answer.success, answer.message) == (True, "")
    assert (stamp_ns(answer), answer.header.frame_id) == (stamp, "base_link")
    parts = cell.parts(answer)
    assert {n: each.rests_on for n, each in parts.items()} == {1: 0, 2: 0, 3: parts[4].id, 4: 0}
    for number, part in parts.items():
        (points, rows), center, turn = points_of(part.cloud), *_pose_of(part.box)
        assert center == pytest.approx(cell.world.things[number].center, abs=0.015)
        assert (abs((points - center) @ turn) < xyz(part.box.size) / 2 + 1e-5).all()
        assert len(points) > 0.8 * np.count_nonzero(part.mask.data) and {*rows["label"]} == {
            part.id
        }
        assert part.has_support and part.support_normal.z > 0.995
        assert part.support_point.z == pytest.approx(0.05 * (number == 3), abs=0.005)

    assert not cell.node.listing().candidates
    assert cell.node.call(HoldCandidate, "hold", id=parts[1].id).success
    for _ in range(2):
        assert cell.answer(cell.ask(cell.trigger() - 1)).success
    assert {each.id for each in cell.node.listing().candidates} >= {p.id for p in parts.values()}
    assert cell.node.call(ForgetCandidate, "forget", id=parts[1].id).success
    assert stamp_ns(cell.answer(cell.ask(stamp - 1))) == stamp
    assert stamp_ns(cell.answer(cell.ask(0))) == cell.now


def _pose_of(box):
    turn = box.center.orientation
    return xyz(box.center.position), Rotation.from_quat([*xyz(turn), turn.w]).as_matrix()


def test_in_a_stream_the_very_next_frame_is_detected(cell):
    for _ in range(3):
        assert cell.answer(cell.ask(cell.trigger() - 1)).success
        request = cell.leave_waiting(cell.now)
        stamps = [cell.trigger(SECOND // 100) for _ in range(3)]  # All would be propagated.
        assert stamp_ns(answer := cell.answer(request)) == stamps[0]
        assert len(cell.parts(answer)) == 4
        cell.driver.drain(cell.node.proposals)


def test_a_full_queue_keeps_the_first_awaited_item():
    class BusyWorker:
        def start(self, job):
            self.job = job

    worker, done = BusyWorker(), []
    queue = WorkQueue(worker, lambda take: done.append(take()))
    for item in range(10):
        queue.add(item, 1, lambda item: item > 3)
    while queue.waiting:
        worker.job()
    assert done == [4, 9] and queue.dropped.total == 8


def test_what_a_frame_or_a_request_lacks_is_said(cell):
    def blind(messages, _):
        messages["depth"].data = bytes(len(messages["depth"].data))

    def unplaced(messages, _):
        messages["color"].header.frame_id = messages["depth"].header.frame_id = "loose"
        blind(messages, _)

    assert "no camera 'wrist'" in cell.answer(cell.ask(0, camera="wrist")).message
    assert "Give 0 to" in cell.answer(cell.ask(0, -1.0)).message
    answer = cell.answer(cell.ask(cell.trigger(alter=blind) - 1))
    assert answer.success and "no depth" in answer.message and answer.objects
    assert not any(
        each.box.valid or each.has_support or each.cloud.width for each in answer.objects
    )
    answer = cell.answer(cell.ask(cell.trigger(alter=unplaced) - 1))
    assert not answer.success and "no pose in 'base_link'" in answer.message


def test_a_triggered_camera_may_be_silent(cell):
    cell.graph.wait_until(lambda: cell.node.figure("color_hz") == "0.0" and cell.node.is_well())
    assert "image_raw has a publisher" not in cell.node.process.output


def test_a_new_workspace_holds_at_once(cell):
    assert len(cell.parts(cell.answer(cell.ask(cell.trigger() - 1)))) == 4
    assert cell.node.set("workspace.max_x", 0.08) is None
    assert not cell.answer(cell.ask(0, 0.0)).success
    assert cell.parts(cell.answer(cell.ask(cell.trigger() - 1))).keys() == {1, 2}
    assert cell.node.set("workspace.max_x", 1e7) is None


def test_without_a_world_the_camera_s_frame_is_used_and_a_stop_ends_the_wait(graph):
    cell = Cell(graph)
    answer = cell.answer(cell.ask(cell.trigger() - 1))
    center = cell.world.pose @ [*xyz(cell.parts(answer)[2].box.center.position), 1]
    assert answer.header.frame_id == "optical"
    assert center[:3] == pytest.approx(cell.world.things[2].center, abs=0.015)

    request = cell.leave_waiting(cell.now)
    assert cell.node.transit("deactivate") and "not active" in cell.answer(request).message
    assert cell.node.transit("activate")
    cell.leave_waiting(cell.now)
    assert cell.node.process.interrupt() == 0
