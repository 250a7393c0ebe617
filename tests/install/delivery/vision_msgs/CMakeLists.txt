# ROS 2's wheels lack vision_msgs, so the tests declare what they need of it.
cmake_minimum_required(VERSION 3.16)
project(vision_msgs LANGUAGES C CXX)

find_package(Python3 REQUIRED COMPONENTS Interpreter Development NumPy)
foreach(name ament_cmake geometry_msgs std_msgs rosidl_default_generators)
  find_package(${name} REQUIRED)
endforeach()

file(GLOB messages RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(vision_msgs ${messages} DEPENDENCIES geometry_msgs std_msgs)
target_link_libraries(vision_msgs__rosidl_generator_py PRIVATE Python3::Python)
ament_package()
