add_executable(chaos-calls calls.cpp)
set_target_properties(chaos-calls PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(chaos-calls PRIVATE -O0)
target_link_libraries(chaos-calls PRIVATE faust::faust)

add_test(NAME LongChaos.ASeededRoundIsClean
  COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/campaign.py" --build "${PROJECT_BINARY_DIR}" --faults 30)
set_tests_properties(LongChaos.ASeededRoundIsClean PROPERTIES TIMEOUT 600 PROCESSORS 2 SKIP_RETURN_CODE 77)
