add_library(faust_bench_driver MODULE driver.cpp)
target_link_libraries(faust_bench_driver PRIVATE faust::faust)

add_executable(bench-planning planning.cpp)
set_target_properties(bench-planning PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(bench-planning PRIVATE
  faust_advert faust_simulation faust_workflow nlohmann_json::nlohmann_json)

find_package(OpenMP REQUIRED)
find_package(ZLIB REQUIRED)
add_executable(bench-calls calls.cpp)
add_executable(bench-flows flows.cpp)
add_executable(bench-loops loops.cpp)
add_executable(bench-tuples tuples.cpp)
set_target_properties(bench-calls bench-flows bench-loops bench-tuples PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(bench-calls PRIVATE faust::faust)
target_link_libraries(bench-flows PRIVATE faust::faust)
target_link_libraries(bench-tuples PRIVATE faust::faust)
target_link_libraries(bench-loops PRIVATE faust::faust OpenMP::OpenMP_CXX ZLIB::ZLIB)
