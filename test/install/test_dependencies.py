"""pip, rosdep and the build each have a list of what we need."""

import re
from pathlib import Path
from xml.etree import ElementTree

from setuptools.config.pyprojecttoml import load_file

from sal_ros.networks.hub import PACKAGES
from sal_ros.runtime.missing_packages import missing_package

ROOT = Path(__file__).parents[2]
# Ubuntu has had these since 22.04, in versions that will do.
FROM_APT = "jinja2 matplotlib numpy opencv pil pip pytest rich scipy yaml"


def test_the_build_fetches_all_that_pip_would_but_numpy_and_opencv():
    project = load_file(ROOT / "pyproject.toml")["project"]
    needed = project["dependencies"] + project["optional-dependencies"]["learned"]
    lists = "".join(
        (ROOT / f"requirements/{name}.txt").read_text() for name in ("library", "robot")
    )
    fetched = re.findall(r"^\w.*", lists, re.MULTILINE)
    assert sorted(fetched) == sorted(each for each in needed if not re.match("numpy|opencv", each))


def test_the_networks_look_for_the_packages_of_their_extra():
    extra = load_file(ROOT / "pyproject.toml")["project"]["optional-dependencies"]["learned"]
    assert tuple(re.match(r"\w+", each)[0] for each in extra) == PACKAGES


def test_rosdep_is_asked_only_for_what_every_ubuntu_has_in_apt():
    """It refuses a pip key under PEP 668, and an absent apt package ends it too."""
    entries = ElementTree.parse(ROOT / "package.xml").getroot()
    keys = {each.text for each in entries if each.tag.endswith("depend") and "-" in each.text}
    assert keys <= {f"python3-{name}" for name in FROM_APT.split()}


def test_without_colcon_the_remedy_is_pip():
    message = missing_package(ModuleNotFoundError(name="PIL.Image"))
    assert message.endswith("pip install pillow")
