file(GLOB descriptions CONFIGURE_DEPENDS repository/*.xml)
add_custom_command(
  OUTPUT built_in.cpp
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}" -DOUTPUT=built_in.cpp
          -P "${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake"
  DEPENDS ${descriptions} embed.cmake
  VERBATIM)
faust_part(faust_hostfiles
  address.cpp host_file.cpp list_reader.cpp original_reader.cpp reading.cpp ready_made.cpp
  settings.cpp sharing.cpp xml_reader.cpp xml_writer.cpp "${CMAKE_CURRENT_BINARY_DIR}/built_in.cpp")
target_link_libraries(faust_hostfiles PUBLIC faust_formats PRIVATE faust_classad faust_xml)
