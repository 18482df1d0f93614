cmake_minimum_required(VERSION 3.16)
project(shape_msgs)
include(../messages.cmake)
