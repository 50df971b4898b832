faust_embed(built_in.cpp hostfiles/built_in.hpp faust::hostfiles built_in repository)
faust_part(faust_hostfiles
  address.cpp host_file.cpp list_reader.cpp original_reader.cpp reading.cpp ready_made.cpp
  settings.cpp sharing.cpp xml_reader.cpp xml_writer.cpp "${CMAKE_CURRENT_BINARY_DIR}/built_in.cpp")
target_link_libraries(faust_hostfiles PUBLIC faust_formats PRIVATE faust_classad faust_xml)
