cmake_minimum_required(VERSION 3.16)
project(octomap_msgs)
include(../messages.cmake)
