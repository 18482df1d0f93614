"""Lets pip install the library and `sal-ros`, without ROS. colcon uses CMakeLists.txt."""

from setuptools import setup

# colcon has `build/` too, and files that it left there would be shipped.
setup(options={"build": {"build_base": "build/pip"}})
