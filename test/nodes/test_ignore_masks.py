"""Masks on a topic: which frames they apply to, and which camera."""

import cv2
import numpy as np
import pytest
from nodes.rig import LATCHED, Driver, RemoteDiscovery, launched, objects_of
from sensor_msgs.msg import Image

from helpers.bags import PERIOD, SECOND
from helpers.cli import read_lines
from helpers.pictures import keyframes_in, leaks, painted, pictures_in, shows
from sal_ros import Frame, InputError
from sal_ros.data.privacy import BLANK
from sal_ros.io.messages.decoding import decode_color
from sal_ros.io.messages.encoding import header_fields
from sal_ros.io.results.hidden_pixels import decode_hidden
from sal_ros.nodes.input.ignore_masks import IgnoreMasks
from sal_ros.nodes.output.messages import build, image_message

START = 100 * SECOND


def mask_message(stamp, pixels=None):
    pixels = np.full((48, 64), 255, np.uint8) if pixels is None else pixels
    return image_message(build(header_fields(stamp, "optical")), pixels)


def is_masked(masks, stamp):
    frame = Frame(np.zeros((48, 64, 3), np.uint8), stamp_ns=stamp)
    return masks.applied_to(frame).ignore is not None


@pytest.mark.parametrize("period", [PERIOD, 4 * SECOND])
@pytest.mark.parametrize(
    "stamped",
    [lambda now: now, lambda now: 0, lambda now: now + 3600 * SECOND],
    ids=["as its image", "zero", "by another clock"],
)
def test_a_self_filter_s_mask_lapses_when_they_stop_and_applies_when_they_resume(stamped, period):
    masks = IgnoreMasks(1, 0.3)
    for now in range(START, START + 5 * period, period):
        arm = np.roll(np.eye(48, 64, dtype=np.uint8), now // period, axis=1)
        masks.add(mask_message(stamped(now), arm), now)
        assert is_masked(masks, now) and is_masked(masks, now + period)
    assert masks.is_awaited(now + 60 * SECOND), "A triggered camera's mask may still come."
    with pytest.raises(InputError, match="masks have stopped"):
        is_masked(masks, now + 60 * SECOND)
    assert is_masked(masks, START), "A frame that has waited in the queue keeps its mask."
    masks.add(mask_message(stamped(now + 61 * SECOND)), now + 61 * SECOND)
    assert is_masked(masks, now + 61 * SECOND)


@pytest.mark.parametrize(
    "camera_times",
    [[None], [START], [START] * 5, [None] * 5, range(START, START + 300 * SECOND, 60 * SECOND)],
    ids=["latched", "once", "in a burst", "before the camera", "replaced now and then"],
)
def test_a_mask_that_is_no_stream_holds(camera_times):
    masks = IgnoreMasks(1, 0.3)
    for now in camera_times:
        masks.add(mask_message(now or 0), now)
    assert is_masked(masks, START + 3600 * SECOND)


def test_a_latched_mask_that_is_delivered_again_is_no_stream():
    masks = IgnoreMasks(1, 0.3)
    for now in range(START, START + 5 * SECOND, SECOND):
        masks.add(mask_message(0), now)
    assert is_masked(masks, START + 3600 * SECOND)


def test_a_self_filter_s_mask_applies_to_its_own_frame_until_they_stop(graph, shots):
    node = RemoteDiscovery(graph, "/discovery", graph.start("discovery_node", tf_wait=2))
    driver, publisher = Driver(graph, shots), graph.node.create_publisher(Image, "ignore_mask", 30)
    labels, masks = node.collect(Image, "labels"), []

    def hide_an_object(messages, shot):
        """A frame late, and another object each time."""
        if masks:
            publisher.publish(masks[-1])
        hidden = shot.labels == 1 + len(driver.sent) % 2
        masks.append(image_message(messages["color"].header, hidden * np.uint8(255)))

    def send_a_bad_one(messages, shot):
        publisher.publish(mask_message(0, np.zeros((8, 8), np.float32)))

    driver.film_until(lambda: node.says("Publish it as mono8"), send_a_bad_one)  # So we are heard.
    for _ in range(3):
        driver.next_on(labels, hide_an_object)
    for _ in range(3):
        result = driver.next_on(labels, hide_an_object)
        (mask,) = (each for each in masks if each.header.stamp == result.header.stamp)
        ids, hidden = np.frombuffer(result.data, np.int32), np.frombuffer(mask.data, np.uint8) > 0
        assert ids.any() and not ids[hidden].any()

    driver.film_until(lambda: node.says("The ignore masks have stopped"))
    node.await_fresh_status()
    processed, refused = node.count("processed"), node.count("refused")
    driver.film_until(lambda: node.count("refused") > refused + 3)
    assert node.count("processed") == processed, "No frame may get through unmasked."

    def hide_nothing(messages, shot):
        publisher.publish(image_message(messages["color"].header, np.zeros((48, 64), np.uint8)))

    driver.film_until(lambda: node.count("processed") > processed, hide_nothing)


def test_what_the_masks_hide_is_in_no_picture_that_the_node_stores(graph, shots, tmp_path):
    fixed, sent = np.zeros((2, 480, 640), bool)
    fixed[:101, :203] = sent[:, 301:346] = True
    cv2.imwrite(str(tmp_path / "mask.png"), fixed * np.uint8(255))
    parameters = {"ignore_mask": str(tmp_path / "mask.png"), "output_dir": str(tmp_path / "out")}
    process = graph.start("discovery_node", **parameters)
    node, driver = RemoteDiscovery(graph, "/discovery", process), Driver(graph, shots)
    mask = mask_message(0, sent * np.uint8(255))
    graph.node.create_publisher(Image, "ignore_mask", LATCHED).publish(mask)
    overlays = node.collect(Image, "debug_image")

    def has_the_mask():
        image = decode_color(overlays[-1]) if overlays else None
        return image is not None and (image[:50, 310:340] == BLANK).all()

    driver.film_until(has_the_mask)
    driver.close()
    driver = Driver(graph, [painted(shot, fixed | sent) for shot in shots])
    driver.next_on(node.proposals)
    node.reset()  # The first keyframe may be from before the mask had arrived.
    driver.walk_until(lambda: len(node.listing().candidates) > 3, node.proposals)
    assert process.interrupt() == 0
    result = tmp_path / "out/run_0001"
    assert pictures_in(result / "candidates") and not leaks(result)
    assert keyframes_in(result) and not any(shows(k, fixed | sent) for k in keyframes_in(result))
    last = read_lines(result / "frames.jsonl")[-1]
    assert decode_hidden(last["hidden"], fixed.shape)[fixed | sent].all()


def test_a_second_camera_has_a_mask_topic_of_its_own(graph, shots):
    def finds_objects(node):
        return bool(objects_of(driver.next_on(node.proposals)))

    rear, driver = launched(graph, name="rear"), Driver(graph, shots)
    graph.node.create_publisher(Image, "/ignore_mask", LATCHED).publish(mask_message(0))
    graph.wait_until(lambda: rear.says("Publish this one's on /rear/ignore_mask"))

    front = launched(graph)
    graph.wait_until(lambda: "ignore_mask" not in rear.status.message)
    driver.walk_until(lambda: not finds_objects(front), front.proposals)
    assert finds_objects(rear)

    graph.node.create_publisher(Image, "/rear/ignore_mask", LATCHED).publish(mask_message(0))
    driver.walk_until(lambda: not finds_objects(rear), rear.proposals)
