# An ament package, which colcon builds. It is no part of Saccade's own build.
cmake_minimum_required(VERSION 3.16)
project(saccade_ros LANGUAGES C CXX) # ROS 2's own packages need C++ to be found

find_package(ament_cmake REQUIRED)
find_package(Threads REQUIRED)
find_package(rcl REQUIRED)
set(libraries rcl::rcl Threads::Threads)
foreach(name diagnostic_msgs rcl_interfaces rosgraph_msgs sensor_msgs std_msgs vision_msgs)
  find_package(${name} REQUIRED)
  list(APPEND libraries ${name}::${name}__rosidl_typesupport_c ${name}::${name}__rosidl_generator_c)
endforeach()

# An installed Saccade if there is one; else the checkout around this folder, which may be a link.
if(NOT TARGET saccade::saccade)
  find_package(saccade 0.1 QUIET)
endif()
if(NOT TARGET saccade::saccade)
  get_filename_component(here ${CMAKE_CURRENT_SOURCE_DIR} REALPATH)
  add_subdirectory(${here}/../../.. saccade)
  install(FILES $<TARGET_FILE:saccade::saccade> DESTINATION lib RENAME libsaccade.so.0)
endif()

add_executable(saccade_node camera.c diagnostics.c log.c main.c parameter_services.c parameters.c)
target_link_libraries(saccade_node PRIVATE saccade::saccade ${libraries})
target_compile_definitions(saccade_node PRIVATE _GNU_SOURCE)
target_compile_options(saccade_node PRIVATE -Wall -Wextra -Wshadow)
set_target_properties(saccade_node PROPERTIES
  C_STANDARD 11 INSTALL_RPATH $ORIGIN/.. INSTALL_RPATH_USE_LINK_PATH "${saccade_FOUND}")

install(TARGETS saccade_node DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY launch DESTINATION share/${PROJECT_NAME})
ament_package()
