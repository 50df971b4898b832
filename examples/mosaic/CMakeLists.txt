# The example as a project of its own. It uses an installed FAUST, or with -DFAUST_GIT=URL builds one.
#
#     cmake -B build && cmake --build build && ./run "$PWD/build" "$PWD"
cmake_minimum_required(VERSION 3.22)
project(mosaic CXX)

if(FAUST_GIT)
  include(FetchContent)
  FetchContent_Declare(faust GIT_REPOSITORY "${FAUST_GIT}" GIT_TAG main)
  FetchContent_MakeAvailable(faust)
  file(CREATE_LINK "${faust_BINARY_DIR}/bin" "${PROJECT_BINARY_DIR}/bin" SYMBOLIC)
else()
  find_package(faust REQUIRED)
endif()
find_package(PNG REQUIRED)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/examples")
foreach(name IN ITEMS submit collect)
  add_executable(mosaic-${name} ${name}.cpp)
  target_link_libraries(mosaic-${name} PRIVATE faust::faust)
endforeach()
add_executable(mosaic-step step.cpp image.cpp)
target_link_libraries(mosaic-step PRIVATE PNG::PNG)
