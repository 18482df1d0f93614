<launch>
  <arg name="camera" default="generic" description="A preset in config/cameras"/>
  <arg name="config" default="$(find-pkg-share sal_ros)/config/cameras/$(var camera).yaml" description="A parameter file, read after the preset"/>
  <arg name="namespace" default="" description="Of the node and of the preset's topics"/>
  <arg name="name" default="discovery" description="The node's name"/>
  <arg name="color" default="color/image_raw" description="The colour topic, in place of the preset's"/>
  <arg name="depth" default="depth/image_raw" description="The depth topic, in place of the preset's"/>
  <arg name="camera_info" default="color/camera_info" description="The colour's CameraInfo topic, in place of the preset's"/>
  <arg name="color_transport" default="raw" description="raw or compressed"/>
  <arg name="depth_transport" default="raw" description="raw, compressed or compressedDepth"/>
  <arg name="world_frame" default="" description="The fixed TF frame for boxes"/>
  <arg name="optical_frame" default="" description="The camera's optical frame, if its images name another"/>
  <arg name="output_dir" default="" description="Where each run gets a result folder"/>
  <arg name="queue_size" default="1" description="Frames that may wait; raise it for ros2 bag play"/>
  <arg name="use_sim_time" default="false" description="Follow /clock"/>
  <arg name="autostart" default="true" description="If false, a lifecycle manager activates the node"/>
  <arg name="rviz" default="false" description="Start RViz too"/>
  <arg name="rviz_frame" default="camera_link" description="RViz's fixed frame"/>

  <node pkg="sal_ros" exec="discovery_node" name="$(var name)" namespace="$(var namespace)" output="screen">
    <param from="$(find-pkg-share sal_ros)/config/cameras/$(var camera).yaml"/>
    <param from="$(var config)"/>
    <param name="color.transport" value="$(var color_transport)" type="str"/>
    <param name="depth.transport" value="$(var depth_transport)" type="str"/>
    <param name="world_frame" value="$(var world_frame)" type="str"/>
    <param name="optical_frame" value="$(var optical_frame)" type="str"/>
    <param name="output_dir" value="$(var output_dir)" type="str"/>
    <param name="queue_size" value="$(var queue_size)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <param name="autostart" value="$(var autostart)"/>
    <remap from="color/image_raw" to="$(var color)"/>
    <remap from="depth/image_raw" to="$(var depth)"/>
    <remap from="color/camera_info" to="$(var camera_info)"/>
  </node>
  <node pkg="rviz2" exec="rviz2" namespace="$(var namespace)" if="$(var rviz)" args="-d $(find-pkg-share sal_ros)/config/discovery.rviz -f $(var rviz_frame)">
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
</launch>
