<launch>
  <arg name="camera" default="generic" description="A preset in config/cameras"/>
  <arg name="config" default="$(find-pkg-share sal_ros)/config/cameras/$(var camera).yaml" description="A parameter file, read after the preset"/>
  <arg name="namespace" default="" description="Of the node and of the preset's topics"/>
  <arg name="name" default="saliency" description="The node's name"/>
  <arg name="color" default="color/image_raw" description="The colour topic, in place of the preset's"/>
  <arg name="color_transport" default="raw" description="raw or compressed"/>
  <arg name="method" default="vocus2-fast" description="The saliency method"/>
  <arg name="use_sim_time" default="false" description="Follow /clock"/>
  <arg name="autostart" default="true" description="If false, a lifecycle manager activates the node"/>

  <node pkg="sal_ros" exec="saliency_node" name="$(var name)" namespace="$(var namespace)" output="screen">
    <param from="$(find-pkg-share sal_ros)/config/cameras/$(var camera).yaml"/>
    <param from="$(var config)"/>
    <param name="color.transport" value="$(var color_transport)" type="str"/>
    <param name="saliency.method" value="$(var method)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <param name="autostart" value="$(var autostart)"/>
    <remap from="color/image_raw" to="$(var color)"/>
  </node>
</launch>
