<launch>
  <arg name="input" description="A bag, a dataset folder or a video"/>
  <arg name="output_dir" default="sal_ros_results" description="Where each run gets a result folder"/>
  <arg name="rate" default="0.0" description="The speed, as a multiple of real time; 0 processes every frame"/>
  <arg name="loop" default="false" description="Start again at the end"/>
  <arg name="save_labels" default="true" description="Save a label image for each frame"/>
  <arg name="world_frame" default="" description="The fixed frame in a bag's TF"/>
  <arg name="config" default="$(find-pkg-share sal_ros)/config/default.yaml" description="A parameter file"/>
  <arg name="namespace" default="" description="Of both nodes"/>
  <arg name="rviz" default="false" description="Start RViz too"/>
  <arg name="rviz_frame" default="camera" description="RViz's fixed frame"/>

  <node pkg="sal_ros" exec="player_node" name="player" namespace="$(var namespace)" output="screen">
    <param from="$(var config)"/>
    <param name="input" value="$(var input)" type="str"/>
    <param name="rate" value="$(var rate)"/>
    <param name="loop" value="$(var loop)"/>
    <param name="world_frame" value="$(var world_frame)" type="str"/>
    <param name="consumer" value="discovery"/>
  </node>
  <node pkg="sal_ros" exec="discovery_node" name="discovery" namespace="$(var namespace)" output="screen">
    <param from="$(var config)"/>
    <param name="subscribe" value="false"/>
    <param name="output_dir" value="$(var output_dir)" type="str"/>
    <param name="save_labels" value="$(var save_labels)"/>
    <param name="world_frame" value="$(var world_frame)" type="str"/>
  </node>
  <node pkg="rviz2" exec="rviz2" namespace="$(var namespace)" if="$(var rviz)" args="-d $(find-pkg-share sal_ros)/config/discovery.rviz -f $(var rviz_frame)">
    <param name="use_sim_time" value="true"/>
  </node>
</launch>
