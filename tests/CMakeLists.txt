find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(faust_test_support OBJECT ${support})
target_compile_options(faust_test_support PUBLIC -O0)
target_precompile_headers(faust_test_support PRIVATE ${common_headers} <gmock/gmock.h>)
target_link_libraries(faust_test_support PUBLIC
  faust_framework GTest::gmock rapidcheck nlohmann_json::nlohmann_json ZLIB::ZLIB)

# The tests of functions are their own workers, so they have a program that is quick to send.
file(GLOB function_sources CONFIGURE_DEPENDS flow/*.cpp function/*.cpp tuple/*.cpp)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/stand_in_agent.cpp$")
list(REMOVE_ITEM sources ${support} ${function_sources})
add_executable(faust-tests ${sources})
add_executable(faust-function-tests ${function_sources})
target_link_libraries(faust-tests PRIVATE faust_cli_parts faust_agent_parts faust_fuzz_targets faust_simulation PkgConfig::httplib OpenSSL::Crypto)
target_link_libraries(faust-function-tests PRIVATE faust_shards)
target_link_options(faust-function-tests PRIVATE LINKER:--gc-sections)
foreach(program IN ITEMS faust-tests faust-function-tests)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  # In place of -fPIE, with which the precompiled headers would not fit.
  set_target_properties(${program} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${program} PRIVATE -fPIC)
  target_link_libraries(${program} PRIVATE faust_test_support)
  target_precompile_headers(${program} REUSE_FROM faust_test_support)
  add_dependencies(${program} programs)
  gtest_discover_tests(${program} NO_PRETTY_VALUES PROPERTIES FIXTURES_REQUIRED server TIMEOUT 240)
endforeach()
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${CMAKE_CURRENT_SOURCE_DIR}/alone.cmake")
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "SOURCE_FOLDER=\"${PROJECT_SOURCE_DIR}\";BUILD_FOLDER=\"${PROJECT_BINARY_DIR}\"")

add_executable(stand-in-agent deploy/stand_in_agent.cpp)
set_target_properties(stand-in-agent PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(stand-in-agent PRIVATE faust_advert)
add_dependencies(faust-tests stand-in-agent)

# The first test that needs the suite's server starts it.
add_test(NAME StopTheSuitesServer COMMAND faust-tests --remove-server)
set_tests_properties(StopTheSuitesServer PROPERTIES FIXTURES_CLEANUP server)
