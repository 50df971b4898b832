file(GLOB scripts CONFIGURE_DEPENDS migrations/*.sql routines/*.sql)
add_custom_command(
  OUTPUT scripts.cpp
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}" -DOUTPUT=scripts.cpp
          -P "${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake"
  DEPENDS ${scripts} embed.cmake
  VERBATIM)
faust_part(faust_schema "${CMAKE_CURRENT_BINARY_DIR}/scripts.cpp")
