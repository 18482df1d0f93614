"""Presets, namespaces, transports, the lifecycle, and what ends a node at its start."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nodes.rig import (
    BEST_EFFORT,
    LATCHED,
    Driver,
    RemoteDiscovery,
    launched,
    misplacement,
    objects_of,
    play,
    xyz,
)
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from helpers import bags
from helpers.launching import plan_of
from helpers.ros import install_prefix
from sal_ros.geometry.box import transform
from sal_ros.io.messages.decoding import stamp_ns
from sal_ros.io.messages.encoding import info_fields, transform_fields
from sal_ros.io.node_parameters import DiscoveryParameters
from sal_ros.nodes.input.topics import find_stream
from sal_ros.nodes.output.messages import build, image_message

# The drivers' default topics: colour, registered depth and CameraInfo.
CAMERAS = {
    "realsense": (
        "camera/camera/color/image_raw",
        "camera/camera/aligned_depth_to_color/image_raw",
        "camera/camera/color/camera_info",
    ),
    "realsense_d405": (
        "camera/camera/color/image_rect_raw",
        "camera/camera/aligned_depth_to_color/image_raw",
        "camera/camera/color/camera_info",
    ),
    "orbbec": ("camera/color/image_raw", "camera/depth/image_raw", "camera/color/camera_info"),
    "zed": (
        "zed/zed_node/rgb/color/rect/image",
        "zed/zed_node/depth/depth_registered",
        "zed/zed_node/rgb/color/rect/image/camera_info",
    ),
    "oak": ("oak/rgb/image_rect", "oak/stereo/image_raw", "oak/rgb/camera_info"),
    "oak_v3": ("oak/rgb/image_raw", "oak/stereo/image_raw", "oak/rgb/camera_info"),
    "azure_kinect": ("rgb/image_raw", "depth_to_rgb/image_raw", "rgb/camera_info"),
    "gazebo": ("rgbd_camera/image", "rgbd_camera/depth_image", "rgbd_camera/camera_info"),
    "wearable": ("image_raw",),
}


def by_part(*topics):
    return dict(zip(["color", "depth", "info"], topics, strict=False))


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_preset_names_its_driver_s_topics(shared_graph, camera):
    (planned,) = plan_of("discovery.launch.xml", camera=camera).nodes
    topics = {name: value for name, value in planned.parameters.items() if name != "use_depth"}
    own = DiscoveryParameters().updated(topics)
    color = find_stream(shared_graph.node, "color", own.color)
    depth = find_stream(shared_graph.node, "depth", own.depth)
    heard = [color.image, depth.image, color.info][: 1 if camera == "wearable" else 3]
    assert heard == [f"/{topic}" for topic in CAMERAS[camera]]


def test_presets_hear_their_drivers_with_several_running_at_once(graph, shots):
    presets = {path.stem for path in (install_prefix() / "share/sal_ros/config/cameras").iterdir()}
    assert presets == {"generic", *CAMERAS}
    cameras = ("oak", "zed", "wearable")
    nodes = {camera: launched(graph, camera=camera, namespace=camera) for camera in cameras}
    for camera, node in nodes.items():
        driver = Driver(graph, shots, f"/{camera}", by_part(*CAMERAS[camera]))
        objects = objects_of(driver.next_on(node.proposals))
        assert {found.box.valid for found in objects} == {camera != "wearable"}
        assert {stamp_ns(each) for each in node.proposals} <= driver.sent.keys()
        assert "Unknown parameter" not in node.process.output
    assert len({node.proposals[0].run_id for node in nodes.values()}) == len(cameras)


def test_compressed_topics_in_place_of_a_preset_s_and_a_mask_file(graph, shots, tmp_path):
    def compress(messages, shot):
        color = bags.encoded(shot.frame.color[..., ::-1], ".jpg")
        depth = bags.compressed_depth(bags.millimetres(shot.frame), "rvl")
        header = messages["color"].header
        messages["color"] = CompressedImage(header=header, format="jpeg", data=color)
        messages["depth"] = CompressedImage(
            header=header, format=depth.format, data=depth.data.tobytes()
        )

    def damage(messages, shot):
        compress(messages, shot)
        messages["color"].data = messages["color"].data[:10]

    left_half = np.repeat([[255, 0]], 32, axis=1).repeat(48, axis=0).astype(np.uint8)
    cv2.imwrite(str(tmp_path / "mask.png"), left_half)
    (tmp_path / "robot.yaml").write_text(
        "/**:\n  ros__parameters:\n    ignore_mask: mask.png\n    use_sim_time: true\n"
    )
    node = launched(
        graph,
        camera="realsense",
        config=tmp_path / "robot.yaml",
        color="/head/rgb/compressed",
        depth="/head/range",
        depth_transport="compressedDepth",
    )
    topics = by_part("rgb/compressed", "range/compressedDepth", "camera_info")
    driver = Driver(graph, shots, "/head", topics, color=CompressedImage, depth=CompressedImage)
    driver.film_until(lambda: node.says("The colour image is damaged"), damage)
    objects = objects_of(driver.next_on(node.proposals, compress))
    assert objects and all(found.box.valid and found.roi.x_offset >= 320 for found in objects)
    driver.film_until(lambda: node.says("nothing arrives on /clock"), compress)


def test_the_lifecycle_by_hand(graph, shots):
    process = graph.start("discovery_node", autostart=False, reliability="reliable", min_scor=0.5)
    node, driver = RemoteDiscovery(graph, "/discovery", process), Driver(graph, shots)
    color = driver.publishers["color"]
    assert node.state() == "unconfigured"
    assert "Unknown parameter 'min_scor'. Did you mean 'min_score'?" in process.output
    assert not node.transit("activate")
    assert node.transit("configure") and node.state() == "inactive"
    graph.wait_until(lambda: node.status.message == "Not active.")
    assert not color.get_subscription_count()

    assert node.transit("activate")
    node.find_all(driver)
    assert "nowhere to save" in node.call(Trigger, "save").message
    assert node.transit("deactivate")
    graph.wait_until(lambda: not color.get_subscription_count())
    assert node.listing().candidates
    assert node.transit("cleanup") and not node.listing().candidates

    assert node.transit("configure") and node.transit("activate")
    assert objects_of(driver.next_on(node.proposals))
    driver.close()
    Driver(graph, shots, qos=BEST_EFFORT)
    graph.wait_until(lambda: node.says("is best effort, but we ask for reliable"))
    # DDS discards an answer that is not taken before its sender has gone.
    graph.request(ChangeState, "/discovery/change_state", transition=Transition(label="shutdown"))
    assert graph.wait_for_exit(process) == [0]


def test_unregistered_depth_is_registered_once_tf_gives_the_way(graph, shots):
    def from_another_lens(messages, shot):
        """Its middle only, so that the intrinsics differ from the colour's."""
        header, camera = messages["depth"].header, shot.frame.camera
        header.frame_id = "depth_optical"
        depth = shot.frame.depth[20:-20, 40:-40]
        camera = type(camera)(camera.fx, camera.fy, camera.cx - 40, camera.cy - 20)
        depth_info.publish(build(info_fields(header, camera, depth.shape)))
        messages["depth"] = image_message(header, depth)

    node, driver = launched(graph), Driver(graph, shots)
    depth_info = graph.node.create_publisher(CameraInfo, "depth/camera_info", 10)
    driver.film_until(lambda: node.says("the transform between the two"), from_another_lens)
    static = graph.node.create_publisher(TFMessage, "/tf_static", LATCHED)
    static.publish(build(transform_fields(0, "optical", "depth_optical", np.eye(4))))
    proposals = driver.next_on(node.proposals, from_another_lens)
    # The rim has no depth, so a sliver found there has no box.
    boxes = [found.box for found in objects_of(proposals) if found.box.valid]
    places = np.array([xyz(box.center.position) for box in boxes])
    assert misplacement(transform(driver.sent[stamp_ns(proposals)].pose, places)) < 0.05


def test_a_best_effort_subscriber_gets_large_images_through_our_profile(graph, frame_set, shots):
    images = graph.collect(Image, "/color/image_raw", BEST_EFFORT)
    player = play(graph, frame_set)
    graph.wait_until(lambda: len(images) >= len(shots) - 2 or player.status is not None)
    assert len(images) >= len(shots) - 2
    assert "XMLPARSER" not in player.output


def test_an_interrupt_while_compiling_ends_a_node_quietly(graph, tmp_path):
    graph.environment["NUMBA_CACHE_DIR"] = str(tmp_path / "empty")
    node = graph.start("discovery_node")
    graph.wait_until(lambda: "Compiling the kernels" in node.output)
    assert node.interrupt() == 0
    assert "Listening" not in node.output


def test_bad_parameters_end_a_node_with_one_line(graph, tmp_path):
    (tmp_path / "file").touch()
    cases = {
        "min_score must be from 0 to 1": ("discovery_node", {"min_score": 7}),
        "A workspace lies in world_frame": ("discovery_node", {"workspace__max_z": 1}),
        "Choose another output_dir": ("discovery_node", {"output_dir": "file/results"}),
        "Cannot read absent.png": ("discovery_node", {"ignore_mask": "absent.png"}),
        "is no topic name": ("saliency_node", {"color__topic": "a b"}),
        "Unknown saliency method": ("saliency_node", {"saliency__method": "none"}),
        "The player needs a recording": ("player_node", {}),
    }
    processes = {words: graph.start(name, **values) for words, (name, values) in cases.items()}
    for words, process in processes.items():
        assert graph.wait_for_exit(process) == [1]
        # Fast DDS has its own say when processes that start together want the same port.
        (line,) = (each for each in process.output.splitlines() if "RTPS_" not in each)
        assert words in line


@pytest.mark.parametrize(
    ("absent", "module"),
    [
        ("numba cv2 scipy", "sal_ros.msg, sal_ros.nodes.launching.plan"),
        (
            "rosbags typer jinja2 open3d",
            ", ".join(f"sal_ros.nodes.{name}_node" for name in ("discovery", "saliency", "player")),
        ),
    ],
)
def test_imports_need_no_more_than_they_must(tmp_path, absent, module):
    program = f"import sys; sys.modules.update(dict.fromkeys({absent.split()})); import {module}"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
