cmake_minimum_required(VERSION 3.16)
project(object_recognition_msgs)
include(../messages.cmake)
