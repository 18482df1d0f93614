"""A node says how it reads its camera, and reports geometry that cannot be right."""

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nodes.rig import RELIABLE, Driver, RemoteDiscovery
from tf2_msgs.msg import TFMessage

from sal_ros.io.messages.decoding import stamp_ns
from sal_ros.io.messages.encoding import transform_fields
from sal_ros.nodes.output.messages import build, image_message


@pytest.fixture
def start(graph, shots):
    def start(**parameters):
        node = RemoteDiscovery(graph, "/discovery", graph.start("discovery_node", **parameters))
        return node, Driver(graph, shots)

    return start


def test_the_unit_the_limits_and_the_intrinsics(start):
    node, driver = start()

    def in_tenths_of_millimetres(messages, shot):
        depth = np.rint(10_000 * np.nan_to_num(shot.frame.depth)).astype(np.uint16)
        messages["depth"] = image_message(messages["depth"].header, depth)

    driver.film_until(lambda: node.says("0.0001 gives"), in_tenths_of_millimetres)
    assert (
        "Reading 640x480 images; depth: /depth/image_raw; unit: 1 mm (assumed); intrinsics: fx "
    ) in node.process.output
    assert "(/color/camera_info); poses: estimated from the images." in node.process.output

    assert node.set("depth_scale", 0.001) is None  # It is a hall after all.
    driver.film_until(
        lambda: node.says("max_depth") and "doubtful" not in node.status.message,
        in_tenths_of_millimetres,
    )
    assert node.set("depth_scale", 0.0001) is None
    driver.film_until(node.is_well, in_tenths_of_millimetres)

    def calibrated_at_half_the_size(messages, shot):
        in_tenths_of_millimetres(messages, shot)
        messages["info"].k = shot.frame.camera.scaled(0.5).matrix.ravel()

    driver.film_until(lambda: node.says("as if for 320x240"), calibrated_at_half_the_size)


def test_poses_that_contradict_the_images(start, graph):
    node, driver = start(world_frame="map")
    publisher = graph.node.create_publisher(TFMessage, "/tf", RELIABLE)

    def with_poses(change):
        def publish(messages, shot):
            stamp = stamp_ns(messages["color"])
            publisher.publish(build(transform_fields(stamp, "map", "optical", change(shot.pose))))

        return publish

    driver.sweep_until(lambda: node.says("world-to-camera"), with_poses(np.linalg.inv))
    assert node.status.level == DiagnosticStatus.ERROR
    driver.sweep_until(node.is_well, with_poses(np.array))
    assert "poses: TF, in map." in node.process.output


def test_inverse_depth_and_a_frozen_camera(start, graph, shots):
    node, driver = start(world_frame="map")
    publisher = graph.node.create_publisher(TFMessage, "/tf", RELIABLE)

    def with_images(color_of, depth_of):
        def alter(messages, shot):
            stamp = stamp_ns(messages["color"])
            publisher.publish(build(transform_fields(stamp, "map", "optical", shot.pose)))
            for name, image in [("color", color_of(shot)), ("depth", depth_of(shot))]:
                messages[name] = image_message(messages[name].header, image)

        return alter

    inverse = with_images(lambda shot: shot.frame.color, lambda shot: 1 / shot.frame.depth)
    driver.sweep_until(lambda: node.says("not metric"), inverse)
    frozen = with_images(lambda _: shots[0].frame.color, lambda _: shots[0].frame.depth)
    driver.sweep_until(lambda: node.says("The camera is frozen"), frozen)
    assert "contradict" not in node.process.output


def test_a_stereo_pair_in_one_image(start):
    node, driver = start(use_depth=False)

    def side_by_side(messages, shot):
        color = np.hstack([shot.frame.color[:, :-20], shot.frame.color[:, 20:]])
        messages["color"] = image_message(messages["color"].header, color)

    driver.film_until(lambda: node.says("two views side by side"), side_by_side)
