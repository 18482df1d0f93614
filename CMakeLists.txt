cmake_minimum_required(VERSION 3.20)
project(sal_ros)

option(SAL_ROS_FETCH_PACKAGES "Fetch the Python packages that the system lacks, for us alone" ON)
option(SAL_ROS_COMPILE_KERNELS "Compile the kernels now, and not at the first launch" ON)
set(SAL_ROS_EXTRA_PACKAGES "" CACHE STRING "More packages to fetch, such as open3d;distributed")

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)
include(cmake/python.cmake)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces}
  DEPENDENCIES builtin_interfaces geometry_msgs sensor_msgs std_msgs)

file(GLOB executables CONFIGURE_DEPENDS scripts/*)
install_python_programs(lib/${PROJECT_NAME} ${executables})
install_python_programs(bin scripts/sal-ros)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME})

if(BUILD_TESTING)
  # Without the other tests' configuration, which needs tools that a robot does not have.
  set(results ${AMENT_TEST_RESULTS_DIR}/${PROJECT_NAME}/installed.xunit.xml)
  ament_add_test(installed
    COMMAND ${python_command} -m pytest -c /dev/null --noconftest -p no:cacheprovider --tb=short
      --junit-xml=${results} ${PROJECT_SOURCE_DIR}/test/install/check_installed.py
    ENV PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 SAL_ROS_COMPILE_KERNELS=${SAL_ROS_COMPILE_KERNELS}
    RESULT_FILE ${results}
    TIMEOUT 900)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()

# Our modules go on top of the generated package of the same name, whose __init__.py is empty.
# From Lyrical on it is ament_package() that installs that one, so this has to come after it.
ament_get_python_install_dir(python_dir)
install(DIRECTORY sal_ros/ DESTINATION ${python_dir}/sal_ros PATTERN __pycache__ EXCLUDE)

if(SAL_ROS_FETCH_PACKAGES)
  run_on_install(fetch_packages.py ${SAL_ROS_EXTRA_PACKAGES})
endif()
if(SAL_ROS_COMPILE_KERNELS)
  run_on_install(compile_kernels.py --install)
endif()
