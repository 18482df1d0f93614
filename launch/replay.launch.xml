<launch>
  <!-- The group keeps our defaults out of a file that includes this one. -->
  <group>
    <arg name="config" default="" description="A parameter file"/>
    <arg name="namespace" default="" description="The namespace of the player and the discovery node"/>
    <arg name="recogniser" default="false" description="Start the node that names and finds things too"/>
    <arg name="rviz" default="false" description="Start RViz too"/>
    <arg name="rviz_frame" default="camera" description="RViz's fixed frame"/>

    <let name="sal_ros_launch" value="replay"/>
    <include file="$(find-pkg-share sal_ros)/launch/start_nodes.py"/>

    <!-- These come after the include, so that only those that were given win over `config`. -->
    <arg name="input" default="" description="A bag, a dataset folder or a video"/>
    <arg name="output_dir" default="sal_ros_results" description="Where each run gets a result folder"/>
    <arg name="map" default="" description="A result folder whose map is continued, or latest"/>
    <arg name="learned" default="auto" description="Use the pretrained networks: true, false, or auto if they are on this machine"/>
    <arg name="vocabulary" default="" description="A file with your own names for the recogniser"/>
    <arg name="rate" default="0.0" description="The speed, as a multiple of real time; 0 processes every frame"/>
    <arg name="loop" default="false" description="Start again at the end"/>
    <arg name="save_labels" default="true" description="Save a label image for each frame"/>
    <arg name="world_frame" default="" description="The fixed frame in a bag's TF"/>
  </group>
</launch>
