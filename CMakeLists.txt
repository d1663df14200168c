cmake_minimum_required(VERSION 3.20)
project(surgwf_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(service_msgs REQUIRED)
find_package(std_msgs REQUIRED)
include(cmake/mend_ros_wheels.cmake)

file(GLOB interfaces RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES builtin_interfaces std_msgs)
# The generator would export NumPy's include folder, which CMake refuses when .venv is in the checkout.
set_target_properties(${PROJECT_NAME}__rosidl_generator_py PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")

# ament_python_install_package would collide with the generator, which owns the top __init__.py.
ament_get_python_install_dir(python_dir)
file(GLOB modules CONFIGURE_DEPENDS surgwf_ros/*.py)
list(FILTER modules EXCLUDE REGEX "__init__\\.py$")
install(FILES ${modules} DESTINATION "${python_dir}/${PROJECT_NAME}")
file(GLOB subpackages CONFIGURE_DEPENDS surgwf_ros/*/__init__.py)
list(TRANSFORM subpackages REPLACE "/__init__\\.py$" "")
install(DIRECTORY ${subpackages} DESTINATION "${python_dir}/${PROJECT_NAME}" PATTERN __pycache__ EXCLUDE)

install(DIRECTORY config launch models DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(PROGRAMS scripts/surgwf DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/surgwf DESTINATION bin)

ament_export_dependencies(rosidl_default_runtime)
ament_package(CONFIG_EXTRAS_POST cmake/mend_ros_wheels.cmake)
