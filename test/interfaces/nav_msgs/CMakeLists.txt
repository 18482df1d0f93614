cmake_minimum_required(VERSION 3.16)
project(nav_msgs)
include(../messages.cmake)
