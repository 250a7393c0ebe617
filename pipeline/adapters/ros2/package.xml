<?xml version="1.0"?>
<package format="3">
  <name>saccade_ros</name>
  <version>0.2.0</version>
  <description>Finds the faces in image topics, each frame under a deadline.</description>
  <maintainer email="nobody@example.invalid">The Saccade authors</maintainer>
  <license>MIT</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <depend>diagnostic_msgs</depend>
  <depend>rcl</depend>
  <depend>rcl_interfaces</depend>
  <depend>rosgraph_msgs</depend>
  <depend>sensor_msgs</depend>
  <depend>std_msgs</depend>
  <depend>vision_msgs</depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>launch_xml</exec_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
