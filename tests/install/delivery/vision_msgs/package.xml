<?xml version="1.0"?>
<package format="3">
  <name>vision_msgs</name>
  <version>4.0.0</version>
  <description>For tests only: the fields of the few types that the node publishes.</description>
  <maintainer email="nobody@example.invalid">The Saccade authors</maintainer>
  <license>MIT</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
