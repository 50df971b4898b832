# Builds files into a program. For each FOLDER, the source that this makes defines
# `std::span<const ITEM> FOLDER()`, where an item is a file's name and its text, in the order of names.
#
#     faust_embed(OUTPUT HEADER NAMESPACE ITEM FOLDER...)

if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(faust_embed output header namespace item)
    list(TRANSFORM ARGN APPEND "/*" OUTPUT_VARIABLE patterns)
    file(GLOB files CONFIGURE_DEPENDS ${patterns})
    add_custom_command(
      OUTPUT ${output}
      COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}" -DOUTPUT=${output} -DHEADER=${header}
              -DNAMESPACE=${namespace} -DITEM=${item} "-DFOLDERS=${ARGN}" -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
      DEPENDS ${files} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
      VERBATIM)
  endfunction()
  return()
endif()

# With `sv`, since clang gives up counting so many characters.
set(code "#include \"${HEADER}\"\n\nusing namespace std::literals;\n\nnamespace ${NAMESPACE} {\n")
foreach(folder IN LISTS FOLDERS)
  file(GLOB files "${SOURCE}/${folder}/*")
  string(APPEND code "std::span<const ${ITEM}> ${folder}() {\n  static constexpr ${ITEM} all[] = {\n")
  foreach(file IN LISTS files)
    cmake_path(GET file FILENAME name)
    file(READ "${file}" text)
    string(APPEND code "{\"${name}\", R\"faust_text(${text})faust_text\"sv},\n")
  endforeach()
  string(APPEND code "  };\n  return all;\n}\n")
endforeach()
file(WRITE "${OUTPUT}" "${code}}\n")
