"""The manual says what the running nodes and the launch files do, and its ROS commands work."""

import contextlib
import importlib
import itertools
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from nodes.rig import Remote
from rcl_interfaces.srv import DescribeParameters, ListParameters
from rclpy.serialization import serialize_message

from helpers.launching import plan_of
from helpers.manual import blocks, commands
from sal_ros.io import node_parameters
from sal_ros.networks.hub import cache_folder

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs/ros.md").read_text()
GUIDE = (ROOT / "docs/robot.md").read_text()
NODES = {
    "discovery": node_parameters.DiscoveryParameters(),
    "saliency": node_parameters.SaliencyParameters(),
    "recogniser": node_parameters.RecogniserParameters(),
    "player": node_parameters.PlayerParameters(),
}
ROS_PACKAGES = ("rcl_interfaces", "lifecycle_msgs", "type_description_interfaces")


def table(text, heading):
    """The rows of the first table whose first column has this heading."""
    rows = re.search(rf"^\| {heading} \|.*\n.*\n((\|.*\n)+)", text, re.MULTILINE)
    lines = rows[1].splitlines() if rows else []
    return [[cell.strip().strip("`") for cell in line.split("|")[1:-1]] for line in lines]


def split(cell):
    return cell.split("`, `")


def section(title):
    return re.split(r"\n#+ ", REFERENCE.partition(f"# {title}\n")[2])[0]


@pytest.fixture(scope="module")
def nodes(real_hub_cache, shared_graph, frame_set):
    def start(name, executable, **parameters):
        shared_graph.environment["HF_HUB_CACHE"] = str(cache_folder())  # for the recogniser
        parameters |= {"learned": False} if executable == "discovery_node" else {}
        process = shared_graph.start(executable, "-r", f"__node:={name}", **parameters)
        return Remote(shared_graph, f"/{name}", process)

    return {
        "discovery": [
            start("discovery", "discovery_node", world_frame="map"),
            start("server", "discovery_node", subscribe=False, autostart=False),
        ],
        "saliency": [start("saliency", "saliency_node")],
        "recogniser": [start("recogniser", "recogniser_node")],
        "player": [start("player", "player_node", input=str(frame_set), autostart=False)],
    }


@pytest.mark.parametrize("name", NODES)
def test_topics_services_and_diagnostics(nodes, shared_graph, name):
    here = shared_graph.node
    listers = {
        "subscribes to": here.get_subscriber_names_and_types_by_node,
        "publishes": here.get_publisher_names_and_types_by_node,
        "service": here.get_service_names_and_types_by_node,
    }
    shared_graph.wait_until(lambda: all(node.status.values for node in nodes[name]))
    shared_graph.wait_until(lambda: {n.name[1:] for n in nodes[name]} <= {*here.get_node_names()})

    def real(heading):
        return {
            (topic.replace(f"{node.name}/", "~/").lstrip("/"), re.sub("/(msg|srv)", "", kind))
            for node in nodes[name]
            for topic, (kind,) in listers[heading](node.name[1:], "/")
            if not kind.startswith(ROS_PACKAGES) and topic != "/diagnostics"
        }

    for heading in listers:
        rows = table(section(f"{name}_node"), heading)
        listed = {(name.lstrip("/"), kind) for names, kind, _ in rows for name in split(names)}
        with contextlib.suppress(AssertionError):  # News of the graph may lag behind messages.
            shared_graph.wait_until(lambda h=heading, rows=listed: real(h) == rows)
        assert real(heading) == listed
    assert all(f"`{each.key}`" in section("All nodes") for each in nodes[name][0].status.values)


@pytest.mark.parametrize("name", NODES)
def test_parameters(nodes, name):
    node = nodes[name][0]
    declared = node.call(ListParameters, "list_parameters").result.names
    own = [setting for setting in NODES[name].settings() if setting.name in declared]
    answer = node.call(DescribeParameters, "describe_parameters", names=[s.name for s in own])
    text, rows, shared = section(f"{name}_node"), parameter_rows(name), parameter_rows("discovery")
    assert rows.keys() <= {setting.name for setting in own}
    for setting, descriptor in zip(own, answer.descriptors, strict=True):
        assert f"`{setting.name}`" in text
        default, meaning = (shared | rows)[setting.name]
        assert default == json.dumps(setting.value).strip('"')
        assert ("*live*" in meaning) != descriptor.read_only
        if setting.limits and not setting.name.startswith("workspace."):
            assert "{} to {}".format(*setting.limits) in meaning


def parameter_rows(node):
    rows = table(section(f"{node}_node"), "parameter")
    return {name: others for names, *others in rows for name in split(names)}


@pytest.mark.parametrize("file", sorted(ROOT.glob("launch/*.xml")), ids=lambda file: file.name)
def test_launch_arguments(file):
    arguments = ElementTree.parse(file).iter("arg")
    assert split(dict(table(section("Launch files"), "file"))[file.name]) == [
        f"{each.get('name')}={each.get('default')}".removesuffix("=") for each in arguments
    ]


def test_the_guide_has_every_preset_and_quotes_real_messages():
    presets = {path.stem for path in ROOT.glob("config/cameras/*")}
    assert {row[0] for row in table(GUIDE, "`camera:=`")} == presets
    source = "".join(path.read_text() for path in ROOT.glob("sal_ros/**/*.py"))
    quotes = [quote for row in table(GUIDE, "it says") for quote in row[0].split("`, `")]
    assert quotes and [quote for quote in quotes if quote not in source] == []


def test_rviz_is_set_to_topics_that_exist():
    shown = re.findall(r"Value: discovery/(\w+)", (ROOT / "config/discovery.rviz").read_text())
    rows = table(section("discovery_node"), "publishes")
    published = {name for row in rows for name in split(row[0])}
    assert shown and {f"~/{topic}" for topic in shown} <= published


def filled(message, fields):
    """Set a message's fields from parsed YAML, as the `ros2` command does."""
    for name, value in fields.items():
        default = getattr(message, name)
        if isinstance(value, dict):
            value = filled(default, value)
        elif not isinstance(value, list):
            value = type(default)(value)
        setattr(message, name, value)
    return message


def arguments_of(command):
    """Return the words after `ros2 VERB VERB`, less the options. A mere mention has none."""
    pairs = itertools.pairwise(command.words[2:])
    words = [word for before, word in pairs if not word.startswith("-") and before != "--field"]
    assert words or command.is_inline
    return words


@pytest.mark.parametrize("command", commands("ros2 service call", "ros2 topic"))
def test_a_topic_or_service_of_the_manual_exists_and_takes_its_yaml(nodes, shared_graph, command):
    here, is_service = shared_graph.node, command.words[1] == "service"
    if not (words := arguments_of(command)):
        return
    name, kind, text = [*words, "", ""][:3]
    listed = here.get_service_names_and_types if is_service else here.get_topic_names_and_types
    shared_graph.wait_until(lambda: all(each[0].status.values for each in nodes.values()))
    shared_graph.wait_until(lambda: name in dict(listed()), timeout=30)
    if kind:
        assert dict(listed())[name] == [kind]
        module, _, title = kind.replace("/", ".").rpartition(".")
        interface = getattr(importlib.import_module(module), title)
        message = interface.Request() if is_service else interface()
        text = text.replace("$(date +%s)", "1")  # as the shell would
        assert serialize_message(filled(message, yaml.safe_load(text) or {}))


@pytest.mark.parametrize("command", commands("ros2 param set"))
def test_a_parameter_of_the_manual_can_be_set(nodes, command):
    if words := arguments_of(command):
        node, name, value = words
        assert nodes[node.lstrip("/")][0].set(name, yaml.safe_load(value)) is None


@pytest.mark.parametrize("command", commands("ros2 launch sal_ros"))
def test_a_launch_command_of_the_manual_is_accepted(command):
    file, *arguments = command.words[3:]
    given = dict(each.split(":=") for each in arguments)
    given |= dict.fromkeys(given.keys() & {"rviz"}, "false")  # RViz may not be installed.
    plan = plan_of(file, **given)
    assert plan.nodes and plan.warnings == []


@pytest.mark.parametrize("text", blocks("xml"))
def test_an_include_of_the_manual_is_accepted(text):
    for include in ElementTree.fromstring(text).iter("include"):
        given = {each.get("name"): each.get("value") for each in include}
        assert plan_of(Path(include.get("file")).name, **given).nodes


@pytest.mark.parametrize(
    "text", [each for each in blocks("yaml") if "ros__parameters" in each.values[0]]
)
def test_a_parameter_file_of_the_manual_is_accepted(text, tmp_path):
    (file := tmp_path / "robot.yaml").write_text(text)
    plan = plan_of("discovery.launch.xml", config=file)
    assert plan.warnings == [] and plan.nodes != plan_of("discovery.launch.xml").nodes
