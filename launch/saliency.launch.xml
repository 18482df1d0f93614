<launch>
  <!-- The group keeps our defaults out of a file that includes this one. -->
  <group>
    <arg name="camera" default="generic" description="A preset in config/cameras"/>
    <arg name="config" default="" description="A parameter file, read after the preset"/>
    <arg name="namespace" default="" description="The namespace of the node and of the preset's topics"/>
    <arg name="name" default="saliency" description="The node's name"/>

    <let name="sal_ros_launch" value="saliency"/>
    <include file="$(find-pkg-share sal_ros)/launch/start_nodes.py"/>

    <!-- These come after the include, so that only those that were given win over `config`. -->
    <arg name="color" default="color/image_raw" description="The colour topic, in place of the preset's"/>
    <arg name="color_transport" default="raw" description="raw or compressed"/>
    <arg name="method" default="vocus2-fast" description="The saliency method"/>
    <arg name="use_sim_time" default="false" description="Follow /clock"/>
    <arg name="autostart" default="true" description="If false, a lifecycle manager activates the node"/>
  </group>
</launch>
