<launch>
  <!-- The group keeps our defaults out of a file that includes this one. -->
  <group>
    <arg name="camera" default="generic" description="A preset in config/cameras"/>
    <arg name="config" default="" description="A parameter file, read after the preset"/>
    <arg name="namespace" default="" description="The namespace of the node and of the preset's topics"/>
    <arg name="name" default="discovery" description="The node's name"/>
    <arg name="recogniser" default="false" description="Start the node that names and finds things too"/>
    <arg name="rviz" default="false" description="Start RViz too"/>
    <arg name="rviz_frame" default="camera_link" description="RViz's fixed frame"/>

    <let name="sal_ros_launch" value="discovery"/>
    <include file="$(find-pkg-share sal_ros)/launch/start_nodes.py"/>

    <!-- These come after the include, so that only those that were given win over `config`. -->
    <arg name="color" default="color/image_raw" description="The colour topic, in place of the preset's"/>
    <arg name="depth" default="depth/image_raw" description="The depth topic, in place of the preset's"/>
    <arg name="camera_info" default="" description="The colour's CameraInfo topic, if it is not beside the colour"/>
    <arg name="color_transport" default="raw" description="raw or compressed"/>
    <arg name="depth_transport" default="raw" description="raw, compressed or compressedDepth"/>
    <arg name="world_frame" default="" description="The fixed TF frame for boxes"/>
    <arg name="optical_frame" default="" description="The camera's optical frame, if its images name another"/>
    <arg name="output_dir" default="" description="Where each run gets a result folder"/>
    <arg name="map" default="" description="A result folder whose map is continued, or latest"/>
    <arg name="learned" default="auto" description="Use the pretrained networks: true, false, or auto if they are on this machine"/>
    <arg name="vocabulary" default="" description="A file with your own names for the recogniser"/>
    <arg name="cameras" default="" description="The names of several cameras, separated by commas"/>
    <arg name="queue_size" default="1" description="How many frames may wait; raise it for ros2 bag play"/>
    <arg name="triggered" default="false" description="The camera sends frames only on a trigger"/>
    <arg name="use_sim_time" default="false" description="Follow /clock"/>
    <arg name="autostart" default="true" description="If false, a lifecycle manager activates the node"/>
  </group>
</launch>
