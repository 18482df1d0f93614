<?xml version="1.0"?>
<package format="3">
  <name>nav_msgs</name>
  <version>0.0.0</version>
  <description>For tests only: the messages of nav_msgs that sal_ros uses.</description>
  <maintainer email="maintainers@sal-ros.example">The sal_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
