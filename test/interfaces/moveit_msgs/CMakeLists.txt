cmake_minimum_required(VERSION 3.16)
project(moveit_msgs)
set(dependencies object_recognition_msgs octomap_msgs sensor_msgs shape_msgs trajectory_msgs)
include(../messages.cmake)
