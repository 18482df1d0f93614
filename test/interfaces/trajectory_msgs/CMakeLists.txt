cmake_minimum_required(VERSION 3.16)
project(trajectory_msgs)
include(../messages.cmake)
