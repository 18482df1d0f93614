import os
import re
import sys
import sysconfig
from pathlib import Path

from nodes.rig import LATCHED, Driver, RemoteDiscovery
from sal_ros.msg import AnnotationArray

from helpers import unavailable

EXAMPLE = Path(__file__).parents[2] / "examples/recogniser.py"
DEBIAN = Path("/usr/lib/python3/dist-packages")
IN_THE_BACKGROUND = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]  # as a script's `&` leaves SIGINT


def path_with_cv_bridge(folder):
    """Debian's `cv_bridge` with its NumPy and OpenCV, but not its ROS 1 messages."""
    if os.environ.get("ROS_DISTRO") and not (DEBIAN / "cv_bridge").exists():
        return os.environ["PYTHONPATH"]
    cv2 = DEBIAN / f"cv2{sysconfig.get_config_var('EXT_SUFFIX')}"
    if not (DEBIAN / "cv_bridge").exists() or not cv2.exists():
        unavailable("Debian's python3-cv-bridge is not installed for this version of Python")
    folder.mkdir()
    for package in (DEBIAN / "cv_bridge", DEBIAN / "numpy", cv2):
        (folder / package.name).symlink_to(package)
    return f"{folder}{os.pathsep}{os.environ['PYTHONPATH']}"


def test_the_example_names_the_colours_on_the_table(graph, shots, tmp_path):
    remap = ["--ros-args", "-r", "views:=/discovery/views"]
    path = path_with_cv_bridge(tmp_path / "debian")
    example = graph.run(*IN_THE_BACKGROUND, sys.executable, EXAMPLE, *remap, PYTHONPATH=path)
    node = RemoteDiscovery(graph, "/discovery", graph.start("discovery_node"))
    graph.wait_until(lambda: graph.node.count_subscribers("/discovery/views"))

    def answers():
        return dict(re.findall(r"Candidate (\d+) is (\w+)", example.output))

    ids = {str(each.id) for each in node.find_all(Driver(graph, shots)).candidates}
    graph.wait_until(lambda: ids <= answers().keys())
    assert set(answers().values()) >= {"red", "yellow", "green", "blue", "grey"}
    named = node.collect(AnnotationArray, "annotations", LATCHED)
    graph.wait_until(lambda: named and ids <= {str(each.id) for each in named[-1].annotations})
    assert {each.label for each in named[-1].annotations} <= set(
        re.findall(r"is (\w+)", example.output)
    )
    assert example.interrupt() == 0
