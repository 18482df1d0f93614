<launch>
  <arg name="color" default="color/image_raw" description="The colour image topic"/>
  <arg name="depth" default="depth/image_raw" description="The depth image topic, registered to the colour"/>
  <arg name="camera_info" default="color/camera_info" description="The colour camera's CameraInfo topic"/>
  <arg name="config" default="$(find-pkg-share sal_ros)/config/default.yaml" description="A parameter file"/>

  <node pkg="sal_ros" exec="discovery_node" name="discovery" output="screen">
    <param from="$(var config)"/>
    <remap from="color/image_raw" to="$(var color)"/>
    <remap from="depth/image_raw" to="$(var depth)"/>
    <remap from="color/camera_info" to="$(var camera_info)"/>
  </node>
</launch>
