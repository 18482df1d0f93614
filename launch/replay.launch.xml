<launch>
  <arg name="input" description="A bag, a dataset folder or a video"/>
  <arg name="rate" default="1.0" description="The speed, as a multiple of real time"/>
  <arg name="config" default="$(find-pkg-share sal_ros)/config/default.yaml" description="A parameter file"/>

  <node pkg="sal_ros" exec="player_node" name="player" output="screen">
    <param from="$(var config)"/>
    <param name="input" value="$(var input)" type="str"/>
    <param name="rate" value="$(var rate)"/>
  </node>
  <node pkg="sal_ros" exec="discovery_node" name="discovery" output="screen">
    <param from="$(var config)"/>
    <param name="queue_size" value="30"/>
  </node>
</launch>
