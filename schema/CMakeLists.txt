faust_embed(scripts.cpp schema/schema.hpp faust::schema script migrations routines)
faust_part(faust_schema "${CMAKE_CURRENT_BINARY_DIR}/scripts.cpp")
