find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(ZLIB REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/stand_in_agent.cpp$")
add_executable(faust-tests ${sources})
set_target_properties(faust-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(faust-tests PRIVATE -O0)
target_link_libraries(faust-tests PRIVATE
  faust_cli_parts faust_agent_parts faust_simulation
  GTest::gmock rapidcheck nlohmann_json::nlohmann_json ZLIB::ZLIB)
add_dependencies(faust-tests programs)
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "SOURCE_FOLDER=\"${PROJECT_SOURCE_DIR}\";BUILD_FOLDER=\"${PROJECT_BINARY_DIR}\"")

add_executable(stand-in-agent deploy/stand_in_agent.cpp)
set_target_properties(stand-in-agent PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(stand-in-agent PRIVATE faust_advert)
add_dependencies(faust-tests stand-in-agent)

# The first test that needs the suite's server starts it.
add_test(NAME StopTheSuitesServer COMMAND faust-tests --remove-server)
set_tests_properties(StopTheSuitesServer PROPERTIES FIXTURES_CLEANUP server)
gtest_discover_tests(faust-tests NO_PRETTY_VALUES PROPERTIES FIXTURES_REQUIRED server TIMEOUT 240)
