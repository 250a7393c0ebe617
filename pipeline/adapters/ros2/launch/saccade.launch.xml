<launch>
  <arg name="topics" default="image" description="An image topic, or a list: [a, b]"/>
  <arg name="deadline" default="33ms" description="From a header's stamp to its faces"/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock"/>

  <node pkg="saccade_ros" exec="saccade_node" name="saccade" output="screen">
    <param name="topics" value="$(var topics)"/>
    <param name="deadline" value="$(var deadline)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
</launch>
