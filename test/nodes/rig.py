"""A camera driver and a view of one node, both in the test's process."""

import itertools
from collections import deque

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sal_ros.msg import ProposalArray
from sal_ros.srv import ListCandidates
from sensor_msgs.msg import CameraInfo, Image
from sensor_msgs.msg import PointField as Field
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from helpers.bags import PERIOD, SECOND, millimetres
from helpers.ros import every
from sal_ros.io.geometry.poses import pose_matrix
from sal_ros.io.messages.decoding import stamp_ns
from sal_ros.io.messages.encoding import header_fields, info_fields, transform_fields
from sal_ros.nodes.output.messages import build, image_message
from sal_ros.simulation.shots import table_top

RELIABLE = QoSProfile(depth=30)
BEST_EFFORT = QoSProfile(depth=30, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TOPICS = {"color": "color/image_raw", "depth": "depth/image_raw", "info": "color/camera_info"}
TRUE_CENTERS = np.array([body.center for body in table_top().objects])
MOST_FRAMES = 60
MOUNT = pose_matrix((0.1, 0, 0.3), (0.5, -0.5, 0.5, -0.5))
_stamps = itertools.count(1000 * SECOND, PERIOD)


class Driver:
    """Films ten frames a second, and goes through the shots forwards and backwards in turn.

    `film_until` stands still and `next_on` moves on by one, so that a node sees each shot, however
    many frames it drops.
    """

    def __init__(self, graph, shots, namespace="", topics=TOPICS, qos=RELIABLE, **classes):
        self.graph, self.stamps, self.frame_id = graph, _stamps, "optical"
        self.sent = {}  # shots, by stamp
        self._shots = itertools.cycle([*shots, *shots[-2:0:-1]])
        self._shot = next(self._shots)
        classes = {"color": Image, "depth": Image, "info": CameraInfo, **classes}
        self.publishers = {
            part: graph.node.create_publisher(classes[part], f"{namespace}/{topic}", qos)
            for part, topic in topics.items()
        }

    def show(self, shot):
        """From now on."""
        self._shot, self._shots = shot, itertools.repeat(shot)

    def close(self):
        while self.publishers:
            self.graph.node.destroy_publisher(self.publishers.popitem()[1])

    def send(self, alter=None):
        """`alter` may change or remove the messages, which it gets by part, with the shot."""
        shot, stamp = self._shot, next(self.stamps)
        frame = shot.frame
        color, depth, info = (build(header_fields(stamp, self.frame_id)) for _ in range(3))
        messages = {
            "info": build(info_fields(info, frame.camera, frame.color.shape)),
            "color": image_message(color, frame.color),
            "depth": image_message(depth, millimetres(frame)),
        }
        if alter:
            alter(messages, shot)
        for part, message in messages.items():
            if part in self.publishers:
                self.publishers[part].publish(message)
        self.sent[stamp] = shot
        return stamp

    def film_until(self, condition, alter=None):
        film = every(PERIOD / SECOND, lambda: self.send(alter))
        self.graph.wait_until(lambda: condition() or film())

    def sweep_until(self, condition, alter=None):
        """With another shot for each frame."""

        def move_on(messages, shot):
            if alter:
                alter(messages, shot)
            self._shot = next(self._shots)

        self.film_until(condition, move_on)

    def next_on(self, messages, alter=None):
        """The first of `messages` that stems from a frame filmed from now on."""
        earlier = set(self.sent)

        def is_new():
            stamp = stamp_ns(messages[-1]) if messages else None
            return stamp in self.sent and stamp not in earlier

        self.film_until(is_new, alter)
        self._shot = next(self._shots)
        return messages[-1]

    def walk_until(self, condition, messages):
        for _ in range(MOST_FRAMES):
            self.next_on(messages)
            if condition():
                return
        raise AssertionError(f"It has not come about in {MOST_FRAMES} shots.")

    def drain(self, messages):
        """Wait for the last frame's message, so that no frame is under way. Return its stamp."""
        last = [*self.sent][-1]
        self.graph.wait_until(lambda: messages and stamp_ns(messages[-1]) == last)
        return last


class Robot(Driver):
    """Its TF comes `delay` frames after the images, or not at all."""

    def __init__(self, graph, shots):
        super().__init__(graph, shots)
        self.frame_id, self.delay, self.localisation = "body", 0, np.eye(4)
        self._unsent = deque()
        self._tf = graph.node.create_publisher(TFMessage, "/tf", 100)
        self._static = graph.node.create_publisher(TFMessage, "/tf_static", LATCHED)
        self._static.publish(build(transform_fields(0, "base", "optical", MOUNT)))

    def send(self, alter=None):
        stamp = super().send(alter)
        base = self.localisation @ self.sent[stamp].pose @ np.linalg.inv(MOUNT)
        if self.delay is not None:
            self._unsent.append(build(transform_fields(stamp, "map", "base", base)))
            while len(self._unsent) > self.delay:
                self._tf.publish(self._unsent.popleft())
        return stamp

    def film_until(self, condition, alter=None):
        """TF catches up when the camera pauses, however long the test then takes."""
        super().film_until(condition, alter)
        while self._unsent:
            self._tf.publish(self._unsent.popleft())


class Remote:
    """What an operator can see of a node and do to it."""

    def __init__(self, graph, name, process=None):
        self.graph, self.name, self.process = graph, name, process
        self.status, self._status_stamp = DiagnosticStatus(), 0
        graph.node.create_subscription(DiagnosticArray, "/diagnostics", self._take_status, 50)

    def _take_status(self, message):
        for status in message.status:
            if status.name == self.name:
                self.status, self._status_stamp = status, stamp_ns(message)

    def await_fresh_status(self):
        """One that is from after this call, where the node follows the system's clock."""
        start = self.graph.node.get_clock().now().nanoseconds
        self.graph.wait_until(lambda: self._status_stamp > start)

    def figure(self, key):
        return {each.key: each.value for each in self.status.values}.get(key)

    def count(self, key):
        return int(self.figure(key) or 0)

    def says(self, words):
        """On /diagnostics and in the log."""
        return words in self.status.message and words in self.process.output

    def is_well(self):
        return self.status.message == "Active." and self.status.level == DiagnosticStatus.OK

    def collect(self, message_class, topic, qos=500):
        return self.graph.collect(message_class, f"{self.name}/{topic}", qos)

    def call(self, service_class, service, /, **fields):
        return self.graph.call(service_class, f"{self.name}/{service}", **fields)

    def set(self, name, value):
        """The reason for a refusal, or None."""
        parameter = Parameter(name, value=value).to_parameter_msg()
        (result,) = self.call(SetParameters, "set_parameters", parameters=[parameter]).results
        return None if result.successful else result.reason

    def state(self):
        return self.call(GetState, "get_state").current_state.label

    def transit(self, label):
        return self.call(ChangeState, "change_state", transition=Transition(label=label)).success


class RemoteDiscovery(Remote):
    def __init__(self, graph, name, process):
        super().__init__(graph, name, process)
        self.proposals = self.collect(ProposalArray, "proposals")

    def listing(self):
        return self.call(ListCandidates, "list_candidates").candidates

    def reset(self):
        assert self.call(Trigger, "reset").success

    def find_all(self, driver):
        """Film until there is a candidate with a box for each object, and return the list."""
        for _ in range(MOST_FRAMES):
            driver.next_on(self.proposals)
            listing = self.listing()
            if sum(each.box.valid for each in listing.candidates) >= len(TRUE_CENTERS):
                return listing
        raise AssertionError(f"Too few candidates with a box: {listing}")


def launched(graph, **arguments):
    name = arguments.get("name", "discovery")
    process = graph.launch("discovery.launch.xml", **arguments).node(name)
    namespace = f"/{arguments['namespace']}" if "namespace" in arguments else ""
    return RemoteDiscovery(graph, f"{namespace}/{name}", process)


def play(graph, recording, **parameters):
    """A player that begins only when it knows the subscriptions that we have made."""
    process = graph.start("player_node", input=str(recording), autostart=False, **parameters)
    player = Remote(graph, "/player", process)
    assert player.transit("configure") and player.transit("activate")
    return process


def of_one_frame(streams):
    """A message from each, of the newest frame that all have one for; or None."""
    by_stamp = [{stamp_ns(message): message for message in stream} for stream in streams]
    shared = set.intersection(*map(set, by_stamp))
    return [each[max(shared)] for each in by_stamp] if shared else None


def objects_of(proposals):
    return [proposal for proposal in proposals.proposals if proposal.id]


def points_of(cloud):
    kinds = {Field.FLOAT32: "<f4", Field.UINT32: "<u4"}
    layout = {each.name: (kinds[each.datatype], each.offset) for each in cloud.fields}
    rows = np.frombuffer(cloud.data, np.dtype(layout))
    assert (len(rows), rows.itemsize) == (cloud.width, cloud.point_step)
    return np.column_stack([rows[axis] for axis in "xyz"]), rows


def xyz(point):
    return np.array([point.x, point.y, point.z])


def misplacement(centers):
    """Metres from the worst found object to the nearest of some centres in the world."""
    return np.linalg.norm(np.array(centers)[:, None] - TRUE_CENTERS, axis=2).min(axis=0).max()
