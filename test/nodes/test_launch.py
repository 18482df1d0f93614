"""What the launch files make of their arguments and of a `config` file."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
import rclpy
import yaml
from rcl_interfaces.srv import GetParameters

from helpers.launching import HAS_ROS2_LAUNCH, plan_of
from sal_ros import Config, InputError
from sal_ros.io.node_parameters import DiscoveryParameters, PlayerParameters, RecogniserParameters
from sal_ros.nodes.launching.plan import ARGUMENTS
from sal_ros.nodes.runtime.rclpy_private import given_parameters

ROOT = Path(__file__).parents[2]
STEERING = {"camera", "config", "namespace", "name", "recogniser", "rviz", "rviz_frame"}
NODE_DEFAULTS = {
    "use_sim_time": False,
    **Config().by_name(),
    **DiscoveryParameters().by_name(),
    **PlayerParameters().by_name(),
    **RecogniserParameters().by_name(),
}
DEFAULTS = {
    (kind, each.get("name")): each.get("default")
    for kind in ARGUMENTS
    for each in ElementTree.parse(ROOT / f"launch/{kind}.launch.xml").iter("arg")
    if each.get("name") not in STEERING
}
needs_ros2_launch = pytest.mark.skipif(not HAS_ROS2_LAUNCH, reason="ros2launch is not installed")


@pytest.fixture
def config(tmp_path):
    def write(content):
        path = tmp_path / "robot.yaml"
        is_values = isinstance(content, dict)
        path.write_text(yaml.dump({"/**": {"ros__parameters": content}}) if is_values else content)
        return path

    return write


def values(kind="discovery", **given):
    """Of the launch's first node."""
    return plan_of(f"{kind}.launch.xml", **given).nodes[0].parameters


@pytest.mark.parametrize(("kind", "argument"), DEFAULTS)
def test_the_file_holds_unless_the_argument_is_given_even_at_its_default(config, kind, argument):
    parameter, text = ARGUMENTS[kind][argument], DEFAULTS[kind, argument]
    default = text if isinstance(NODE_DEFAULTS[parameter], str) else yaml.safe_load(text)
    is_switch = isinstance(default, bool) or default == "auto"
    other = not default if is_switch else default + type(default)(2)

    def effective(in_file, **given):
        plan = plan_of(f"{kind}.launch.xml", config=config({"input": "bag"} | in_file), **given)
        (value,) = {(NODE_DEFAULTS | node.parameters)[parameter] for node in plan.nodes}
        return value

    assert effective({parameter: other}) == other
    if argument == "input":
        assert effective({}, input="other") == "other"
    else:
        assert effective({}) == default
        assert effective({parameter: other}, **{argument: text}) == default


@pytest.mark.parametrize(
    ("text", "value"), [("true", True), ("1", True), ("FALSE", False), ("Auto", "auto")]
)
def test_learned_takes_three_values(text, value):
    assert values(learned=text)["learned"] == value
    assert values("replay", input="bag", learned=text)["learned"] == value


def test_a_recogniser_gets_its_own_node_s_name_and_only_what_concerns_it(config):
    file = config({"max_depth": 2.0, "networks.language": "/models/language"})
    given = {"name": "rear", "config": file, "recogniser": "true", "vocabulary": "parts.txt"}
    _, node = plan_of("discovery.launch.xml", **given).nodes
    assert node.name == "rear_recogniser" and node.parameters == {
        "networks.language": "/models/language",
        "vocabulary": "parts.txt",
        "discovery": "rear",
        "ends_with_discovery": False,
    }


def test_the_file_wins_over_the_preset_and_quotes_stand_for_nothing(config):
    file = config({"color": {"topic": "mine"}, "world_frame": "map"})
    found = values(camera="realsense", config=file, world_frame='""')
    assert (found["color.topic"], found["world_frame"]) == ("mine", "")
    assert found["depth.topic"] == "camera/camera/aligned_depth_to_color/image_raw"


def test_a_second_zed_does_not_get_the_first_one_s_lens():
    found = values(camera="zed", color="/rear/rgb/image/compressed")
    assert found["color.info_topic"] == "/rear/rgb/image/camera_info"


def test_in_a_replay_the_player_reads_as_the_discovery_node_is_told_to(config):
    file = config("discovery: {ros__parameters: {depth_scale: 0.0002, subscribe: true}}")
    discovery, player = plan_of("replay.launch.xml", input="bag", config=file).nodes
    assert player.parameters["depth_scale"] == 0.0002 and not discovery.parameters["subscribe"]


@pytest.mark.parametrize(
    "text",
    [
        "/**: {ros__parameters: {max_depth: 2.0, workspace: {min_x: 1e-3}}}",
        "/robot/rear: {ros__parameters: {fps: 5}}\n/robot/front: {ros__parameters: {fps: 7}}",
        "robot: {rear: {ros__parameters: {fps: 5}}}\n/**: {ros__parameters: {fps: 6}}",
        "/*/rear: {ros__parameters: {fps: 5}}\n/*: {ros__parameters: {fps: 6}}",
        "/**/rear: {ros__parameters: {output_dir: '08', world_frame: 'y', intrinsics: '1e3'}}",
        "/robot/*: {ros__parameters: {output_dir: 'küche: \"neu\"', use_depth: off}}",
        (ROOT / "config/default.yaml").read_text(),
    ],
    ids=range(7),
)
def test_a_node_gets_what_ros_itself_reads_from_the_file(shared_graph, config, tmp_path, text):
    def received(path):
        arguments = ["--ros-args", "--params-file", str(path)]
        context = shared_graph.node.context
        node = rclpy.create_node("rear", namespace="robot", context=context, cli_args=arguments)
        node.destroy_node()
        return given_parameters(node)

    (node,) = plan_of(
        "discovery.launch.xml", config=config(text), name="rear", namespace="robot"
    ).nodes
    preset, expected = values(), received(config(text))
    assert expected and received(node.write_parameters(tmp_path)) == preset | expected


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "holds no parameters"),
        ("max_depth: 2", "max_depth is not under a node's name and ros__parameters"),
        ("/**: {ros_parameters: {max_depth: 2}}", "max_depth is not under"),
        ("ros__parameters: {max_depth: 2}", "ros__parameters is not under"),
        ("/**:\n  ros__parameters:\n  max_depth: 2", "max_depth is not under"),
        ("/**: {ros__parameters: {max_depth: 2}", "not valid YAML"),
        ("/rear: {ros__parameters: {fps: 2}}", "values for /rear, but the node is /discovery"),
        ("/robot/discovery: {ros__parameters: {fps: 2}}", "values for /robot/discovery, but"),
        ("/**: {ros__parameters: {fps: 2}}\ndiscovry: {ros__parameters: {fps: 3}}", "/discovry"),
        ("/**: {ros__parameters: }\ndiscovery_node: {ros__parameters: {fps: 3}}", "but the node"),
        ("/**: {ros__parameters: {min_scor: 1}}\namcl: {ros__parameters: {a: 1}}", "'min_score'"),
        ({"min_scor": 0.5}, "Unknown parameter 'min_scor'. Did you mean 'min_score'?"),
        ({"save_to": "out"}, "Unknown parameter 'save_to'"),
        ({"camera_info": "/info"}, "write color.info_topic in place of camera_info"),
        ({"world_frame": None}, "needs one value for world_frame"),
    ],
)
def test_a_file_whose_values_would_be_lost_is_refused(config, content, words):
    with pytest.raises(InputError) as refusal:
        values(config=config(content))
    assert words in str(refusal.value) and "robot.yaml" in str(refusal.value)


def test_a_file_may_be_shared_with_other_nodes_and_cameras(config):
    file = config(
        "/**: {ros__parameters: {robot_name: r2, max_depth: 2}}\n"
        "amcl: {ros__parameters: {odom_frame_id: odom}}\n"
        "discovery2: {ros__parameters: {max_depth: 3}}"
    )
    first, second = (
        plan_of("discovery.launch.xml", config=file, name=name)
        for name in ("discovery", "discovery2")
    )
    assert [plan.nodes[0].parameters["max_depth"] for plan in (first, second)] == [2, 3]
    assert ["/discovery2" in warning for warning in first.warnings] == [True]
    assert not second.warnings


@pytest.mark.parametrize(
    ("kind", "given", "words"),
    [
        ("discovery", {"camera": "realsens"}, "Did you mean 'realsense'?"),
        ("saliency", {"camera": "../default"}, "Unknown camera"),
        ("discovery", {"config": "absent.yaml"}, "Cannot read absent.yaml"),
        ("saliency", {"name": "rear-left"}, "is no name in ROS"),
        ("discovery", {"use_sim_time": "maybe"}, "must be true or false"),
        ("replay", {"input": "bag", "rate": "1,5"}, "must be a number"),
        ("replay", {}, "Give input:=PATH"),
    ],
)
def test_a_bad_argument_fails_the_launch_before_a_node_starts(graph, kind, given, words):
    launch = graph.launch(f"{kind}.launch.xml", **given)
    assert graph.wait_for_exit(launch) == [1]
    assert words in launch.output and "process started" not in launch.output


def test_a_node_that_cannot_start_fails_the_launch(graph):
    launch = graph.launch("saliency.launch.xml", method="none")
    assert graph.wait_for_exit(launch) == [1]
    assert "Unknown saliency method" in launch.output


def test_rviz_is_asked_for_before_a_node_starts_and_shows_that_node(monkeypatch, tmp_path):
    from ament_index_python import get_package_prefix

    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{get_package_prefix('sal_ros')}:{tmp_path}")
    with pytest.raises(InputError, match="RViz is not installed"):
        values(rviz="true")

    index = tmp_path / "share/ament_index/resource_index/packages"
    for folder in (index, tmp_path / "share/rviz2"):
        folder.mkdir(parents=True)
    (index / "rviz2").touch()
    _, rviz = plan_of("discovery.launch.xml", rviz="true", name="rear", use_sim_time="true").nodes
    displays = yaml.safe_load(Path(rviz.arguments[1]).read_text())["Visualization Manager"]
    shown = [each["Topic"]["Value"] for each in displays["Displays"]]
    assert dict(rviz.remappings) == {topic: topic.replace("discovery", "rear") for topic in shown}
    assert rviz.parameters == {"use_sim_time": True}


def including(tmp_path, body):
    path = tmp_path / "robot.launch.xml"
    path.write_text(f"<launch>{body.replace('OURS', '$(find-pkg-share sal_ros)/launch')}</launch>")
    return path


@needs_ros2_launch
def test_included_several_times_each_node_has_its_own_values(graph, config, tmp_path):
    file = config("/robot/rear: {ros__parameters: {world_frame: odom, queue_size: 5}}")
    robot = including(
        tmp_path,
        f"""<set_parameter name="use_sim_time" value="true"/>
        <let name="autostart" value="false"/>
        <include file="OURS/saliency.launch.xml"/>
        <include file="OURS/discovery.launch.xml"/>
        <group>
          <push-ros-namespace namespace="robot"/>
          <include file="OURS/discovery.launch.xml">
            <arg name="name" value="rear"/>
            <arg name="camera" value="orbbec"/>
            <arg name="config" value="{file}"/>
            <arg name="world_frame" value=""/>
            <arg name="use_sim_time" value="false"/>
          </include>
        </group>
        <log message="left over: $(var name none) $(var camera none) $(var queue_size none)"/>""",
    )
    launch = graph.launch(robot)

    def read(node, *names):
        answer = graph.call(GetParameters, f"{node}/get_parameters", names=names)
        return [rclpy.parameter.parameter_value_to_python(each) for each in answer.values]

    names = "color.topic", "world_frame", "queue_size", "use_sim_time"
    assert read("/discovery", *names) == ["color/image_raw", "", 1, True]
    assert read("/robot/rear", *names) == ["camera/color/image_raw", "", 5, False]
    assert read("/saliency", "use_sim_time") == [True]
    assert "left over: none none none" in launch.output


@needs_ros2_launch
def test_a_refusal_leaves_none_of_a_robot_s_nodes_running(graph, tmp_path):
    robot = including(
        tmp_path,
        """<executable cmd="sleep 600"/>
        <include file="OURS/discovery.launch.xml"><arg name="camera" value="typo"/></include>""",
    )
    launch = graph.launch(robot)
    assert graph.wait_for_exit(launch) == [1]
    assert launch.output.count("process started") == launch.output.count("process has")
