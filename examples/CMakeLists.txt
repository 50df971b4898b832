find_package(PNG REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/examples")

add_executable(first-graph first_graph.cpp)
add_executable(mosaic-submit mosaic/submit.cpp)
add_executable(mosaic-collect mosaic/collect.cpp)
foreach(application IN ITEMS first-graph mosaic-submit mosaic-collect)
  target_link_libraries(${application} PRIVATE faust::faust)
endforeach()

add_executable(mosaic-step mosaic/step.cpp mosaic/image.cpp)
target_link_libraries(mosaic-step PRIVATE PNG::PNG)

pkg_check_modules(open_mpi QUIET IMPORTED_TARGET ompi-c)
if(open_mpi_FOUND)
  add_executable(heat heat/heat.cpp)
  target_compile_definitions(heat PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(heat PRIVATE PkgConfig::open_mpi)
endif()
