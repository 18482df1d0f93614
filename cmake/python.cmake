set(python_command "${Python3_EXECUTABLE}")
if(SAL_ROS_FETCH_PACKAGES)
  # The private packages match the system's NumPy, which one in ~/.local would hide.
  list(APPEND python_command -s)
endif()

# Installs Python programs for the interpreter of this build, whatever `python3` is at launch.
function(install_python_programs destination)
  list(JOIN python_command " " interpreter)
  foreach(source IN LISTS ARGN)
    get_filename_component(name "${source}" NAME)
    set(program "${PROJECT_BINARY_DIR}/scripts/${name}")
    configure_file("${source}" "${program}" COPYONLY)  # for its permissions, and to track edits
    file(READ "${source}" text)
    string(REPLACE "#!/usr/bin/env python3" "#!${interpreter}" text "${text}")
    file(WRITE "${program}" "${text}")
    install(PROGRAMS "${program}" DESTINATION "${destination}")
  endforeach()
endfunction()

# Runs a script of this folder on what has been installed so far, and stops there if it fails.
function(run_on_install script)
  ament_get_python_install_dir(python_dir)
  install(CODE "
    set(command [[${python_command};${PROJECT_SOURCE_DIR}/cmake/${script};${ARGN}]])
    set(packages \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${python_dir}\")
    execute_process(
      COMMAND [[${CMAKE_COMMAND}]] -E env \"PYTHONPATH=\${packages}:\$ENV{PYTHONPATH}\" \${command}
      RESULT_VARIABLE status)
    if(NOT status EQUAL 0)
      message(FATAL_ERROR [[${script} failed, for the reason above.]])
    endif()")
endfunction()
