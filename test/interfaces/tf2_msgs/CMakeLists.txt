cmake_minimum_required(VERSION 3.16)
project(tf2_msgs)
include(../messages.cmake)
