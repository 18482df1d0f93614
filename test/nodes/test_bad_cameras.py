"""One node lives through all of these, and works as before after each."""

import array
import dataclasses
import itertools
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nodes.rig import BEST_EFFORT, LATCHED, TOPICS, Driver, RemoteDiscovery, objects_of
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage

from helpers.bags import PERIOD, SECOND
from sal_ros import Frame
from sal_ros.io.messages.decoding import stamp_ns
from sal_ros.io.messages.encoding import header_fields, info_fields
from sal_ros.nodes.output.messages import build, image_message


@pytest.fixture(scope="module")
def node(shared_graph):
    return RemoteDiscovery(shared_graph, "/discovery", shared_graph.start("discovery_node"))


@pytest.fixture
def start_driver(shared_graph, shots):
    drivers = []

    def start(shots=shots, **options):
        drivers.append(Driver(shared_graph, shots, **options))
        return drivers[-1]

    yield start
    for driver in drivers:
        driver.close()


def works(node, driver, alter=None):
    objects = objects_of(driver.next_on(node.proposals, alter))
    return len(objects) >= 4 and all(found.box.valid for found in objects)


def shrunk(shots, step):
    def small(frame):
        color, depth = (
            image[step // 2 :: step, step // 2 :: step] for image in (frame.color, frame.depth)
        )
        return Frame(color, depth, frame.camera.scaled(1 / step))

    return [dataclasses.replace(shot, frame=small(shot.frame)) for shot in shots]


def test_a_camera_that_starts_late_or_stops_is_missed_and_taken_up(node, start_driver):
    graph = node.graph
    start_driver(namespace="/other")
    graph.wait_until(lambda: "choose one of: /other/color/image_raw" in node.status.message)
    assert node.says("Nothing publishes /color/image_raw")
    assert node.status.level == DiagnosticStatus.ERROR

    driver = start_driver()
    driver.film_until(lambda: node.is_well() and node.count("processed"))
    assert works(node, driver)
    driver.film_until(lambda: float(node.figure("color_hz")) and float(node.figure("paired_hz")))
    assert node.figure("pose_source") == "estimated"
    graph.wait_until(lambda: node.says("/color/image_raw has a publisher (test) but nothing"))
    assert works(node, driver)


def test_a_camera_restarts_with_another_reliability_and_resolution(node, start_driver, shots):
    small = start_driver(shrunk(shots, 2), qos=BEST_EFFORT)
    assert works(node, small)
    assert node.proposals[-1].width == 320
    small.film_until(lambda: node.figure("reliability") == "best_effort")
    small.close()
    large = start_driver()
    assert works(node, large)
    assert node.proposals[-1].width == 640
    large.film_until(lambda: node.figure("reliability") == "reliable")


def change(part, **fields):
    def alter(messages, shot):
        for name, value in fields.items():
            setattr(messages[part], name, value)

    return alter


def replace(part, pixels):
    def alter(messages, shot):
        messages[part] = image_message(messages[part].header, pixels(shot.frame))

    return alter


def unregistered(messages, shot):
    messages["depth"].header.frame_id = "depth_optical"


def depth_from_another_clock(messages, shot):
    messages["depth"].header.stamp.sec -= 100


def frozen(messages, shot):
    for message in messages.values():
        message.header.stamp.sec, message.header.stamp.nanosec = 5, 0


BAD_MESSAGES = {
    "The colour encoding 'hsv8' is not supported": change("color", encoding="hsv8"),
    "Check the publisher": change("color", data=array.array("B", bytes(100))),
    "The image is only 0x0": change("color", width=0, height=0),
    "above the limit": change("depth", width=2**31, height=2**31),
    "The depth encoding 'rgb8' is not supported": replace("depth", lambda frame: frame.color),
    "Set depth_scale": replace("depth", lambda frame: frame.depth * 1000),
    "they cannot be registered": replace("depth", lambda frame: frame.depth[:100]),
    "holds no measurement": replace("depth", lambda frame: frame.depth * np.nan),
    "align_depth.enable:=true": unregistered,
    "Calibrate the camera": change("info", k=[np.nan] * 9, p=[0.0] * 12),
    "Unknown distortion model": change("info", distortion_model="odd", d=[0.1] * 5),
    "never pair: the depth stamps are -": depth_from_another_clock,
    "do not advance": frozen,
}


@pytest.mark.parametrize("words", BAD_MESSAGES)
def test_a_bad_message_is_explained_and_survived(node, start_driver, words):
    driver = start_driver()
    driver.film_until(lambda: node.says(words), BAD_MESSAGES[words])
    assert works(node, driver)


def test_text_that_is_not_utf_8_is_survived(node, start_driver):
    def garble(messages, shot):
        messages["color"] = serialize_message(messages["color"]).replace(b"optical", b"\xff" * 7, 1)

    driver = start_driver()
    assert works(node, driver)  # So all that follows arrives.
    for _ in range(3):
        driver.send(garble)
    assert works(node, driver)


def test_zero_stamps_give_way_to_arrival_times(node, start_driver):
    def unstamp(messages, shot):
        for message in messages.values():
            message.header = build(header_fields(0, "optical"))

    start, driver = time.time_ns(), start_driver()
    driver.film_until(lambda: node.proposals and stamp_ns(node.proposals[-1]) > start, unstamp)
    assert node.process.output.count("arrival times are used") == 1
    assert works(node, driver)


def test_a_loop_starts_tracking_anew_but_one_late_message_does_not(node, start_driver):
    driver = start_driver()
    node.reset()
    before = {candidate.id for candidate in node.find_all(driver).candidates}
    onward, driver.stamps = driver.stamps, iter([SECOND])
    driver.send()
    driver.stamps = onward
    assert before & {found.id for found in objects_of(driver.next_on(node.proposals))}

    driver.stamps = itertools.count(2 * SECOND, PERIOD)
    after = objects_of(driver.next_on(node.proposals))
    assert min(found.id for found in after) > max(before)
    assert "Time has jumped back" in node.process.output


def test_a_latched_camera_info_is_enough_and_its_absence_is_named(node, start_driver, shots):
    graph, frame = node.graph, shots[0].frame
    driver = start_driver(topics={part: TOPICS[part] for part in ("color", "depth")})
    assert node.transit("deactivate") and node.transit("activate")  # It forgets the last one.
    driver.film_until(lambda: node.says("Nothing publishes /color/camera_info"))
    assert node.transit("deactivate")
    once = graph.node.create_publisher(CameraInfo, TOPICS["info"], LATCHED)
    once.publish(build(info_fields(header_fields(0, "optical"), frame.camera, frame.color.shape)))
    assert node.transit("activate")
    assert works(node, driver)
    graph.node.destroy_publisher(once)


def test_a_topic_of_another_type_is_named(node, start_driver):
    start_driver(topics={"color": TOPICS["color"]}, color=CompressedImage)
    node.graph.wait_until(lambda: node.says("carries sensor_msgs/msg/CompressedImage, not"))


def test_without_a_depth_camera_the_advice_works(node, start_driver):
    driver = start_driver(topics={"color": TOPICS["color"]})
    driver.film_until(lambda: node.says("set use_depth to false"))
    assert node.set("use_depth", False) is None
    objects = objects_of(driver.next_on(node.proposals))
    assert objects and not any(found.box.valid for found in objects)
    assert node.set("use_depth", True) is None


def test_in_a_flood_the_newest_frame_wins_and_drops_are_counted(node, start_driver):
    driver = start_driver()
    assert works(node, driver)
    driver.drain(node.proposals)
    node.await_fresh_status()
    dropped, processed = node.count("dropped"), len(node.proposals)
    sent = len(driver.sent)

    def flood():
        for _ in range(5):
            driver.send()
        return node.count("dropped") > dropped

    node.graph.wait_until(flood)
    assert node.count("queued") <= 1
    driver.drain(node.proposals)
    assert len(node.proposals) - processed < len(driver.sent) - sent
