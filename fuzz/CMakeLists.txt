faust_part(faust_fuzz_targets targets.cpp)
target_link_libraries(faust_fuzz_targets PRIVATE
  faust_condor_reader faust_modules faust_route faust_tunnel faust_workflow)

faust_part(faust_fuzz_main main.cpp)
target_link_libraries(faust_fuzz_main PUBLIC faust_fuzz_targets)

if(FAUST_SANITIZE MATCHES fuzzer)
  add_executable(faust-fuzz "${PROJECT_SOURCE_DIR}/cmake/nothing.cpp")
  target_link_libraries(faust-fuzz PRIVATE -fsanitize=fuzzer faust_fuzz_main)
endif()
