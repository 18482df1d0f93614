"""docs/ros.md and docs/robot.md say what the running nodes and the launch files do."""

import contextlib
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from nodes.rig import Remote
from rcl_interfaces.srv import DescribeParameters, ListParameters

from sal_ros.io import node_parameters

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


def section(title):
    return re.split(r"\n#+ ", REFERENCE.partition(f"# {title}\n")[2])[0]


@pytest.fixture(scope="module")
def nodes(shared_graph, frame_set):
    def start(name, executable, **parameters):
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
        listed = {(topic.lstrip("/"), kind) for topic, kind, _ in rows}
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
    assert table(section(f"{name}_node"), "parameter") == [
        [
            setting.name,
            json.dumps(setting.value),
            "{} to {}".format(*setting.limits) if setting.limits else "",
            "" if descriptor.read_only else "live",
            descriptor.description,
        ]
        for setting, descriptor in zip(own, answer.descriptors, strict=True)
    ]


@pytest.mark.parametrize("file", sorted(ROOT.glob("launch/*.xml")), ids=lambda file: file.name)
def test_launch_arguments(file):
    arguments = ElementTree.parse(file).iter("arg")
    assert table(section(file.name), "argument") == [
        [
            each.get("name"),
            each.get("default"),
            each.get("description"),
        ]
        for each in arguments
    ]


def test_the_guide_has_every_preset_and_quotes_real_messages():
    presets = {path.stem for path in ROOT.glob("config/cameras/*")}
    assert {row[0] for row in table(GUIDE, "`camera:=`")} == presets
    source = "".join(path.read_text() for path in ROOT.glob("sal_ros/**/*.py"))
    quotes = [quote for row in table(GUIDE, "it says") for quote in row[0].split("`, `")]
    assert quotes and [quote for quote in quotes if quote not in source] == []


def test_rviz_is_set_to_topics_that_exist():
    shown = re.findall(r"Value: discovery/(\w+)", (ROOT / "config/discovery.rviz").read_text())
    published = {row[0] for row in table(section("discovery_node"), "publishes")}
    assert shown and {f"~/{topic}" for topic in shown} <= published
