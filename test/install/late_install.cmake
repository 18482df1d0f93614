# As from Lyrical on, the generated Python package is installed by an extension of ament_package().
file(WRITE ${PROJECT_BINARY_DIR}/late.cmake [[
  ament_get_python_install_dir(python_dir)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/rosidl_generator_py/sal_ros DESTINATION ${python_dir})]])
list(APPEND AMENT_EXTENSIONS_ament_package late:${PROJECT_BINARY_DIR}/late.cmake)
