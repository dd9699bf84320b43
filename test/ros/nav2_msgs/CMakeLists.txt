cmake_minimum_required(VERSION 3.20)
project(nav2_msgs)

find_package(Python3 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(action_msgs REQUIRED)
find_package(ament_cmake REQUIRED)
find_package(nav_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)

# The wheels name the include folders of the machine that built them.
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "__rosidl_generator_py$")
set_target_properties(${imported} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")

rosidl_generate_interfaces(nav2_msgs action/FollowPath.action action/HumbleFollowPath.action DEPENDENCIES nav_msgs std_msgs)
ament_package()
