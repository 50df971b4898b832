cmake_minimum_required(VERSION 3.22)
project(faust VERSION 0.1.0 DESCRIPTION "Runs job graphs through a PostgreSQL advert store" LANGUAGES CXX)

option(FAUST_DEVELOPER "Make warnings errors, and build the tests and benchmarks" OFF)
option(FAUST_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# The library finds faust-agent in ../bin from itself, built or installed.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

find_package(Boost 1.74 REQUIRED COMPONENTS filesystem)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(pugixml REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(pqxx REQUIRED IMPORTED_TARGET libpqxx)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${FAUST_DEVELOPER}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 12 sees overlapping copies in plain std::string code (its bug 105329).
  add_compile_options(-Wno-restrict)
endif()

# Most of a small file's time goes on these. The linter reads the sources without them.
set(common_headers
  algorithm atomic chrono condition_variable deque filesystem fmt/core.h functional map memory mutex
  optional set string thread variant vector)
list(TRANSFORM common_headers REPLACE ".+" "<\\0>")
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
add_library(faust_common_headers OBJECT cmake/nothing.cpp)
target_link_libraries(faust_common_headers PRIVATE fmt::fmt Threads::Threads)
target_precompile_headers(faust_common_headers PRIVATE ${common_headers})

# A static library for each part, so that a dependency against the design does not link.
function(faust_part name)
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} PUBLIC
    "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/advert/include" "${PROJECT_SOURCE_DIR}/framework/include")
  target_compile_definitions(${name} PUBLIC FAUST_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${name} PUBLIC fmt::fmt Threads::Threads)
  target_precompile_headers(${name} REUSE_FROM faust_common_headers)
endfunction()

include(cmake/embed.cmake)

add_subdirectory(schema)
add_subdirectory(advert)
add_subdirectory(framework)
add_subdirectory(hostfiles)
add_subdirectory(agents)
add_subdirectory(dashboard)
add_subdirectory(cli)
add_custom_target(programs DEPENDS faust faust_cli faust-agent)
if(NOT PROJECT_IS_TOP_LEVEL)
  # Whoever builds only a program that links the library needs an agent to run it.
  add_dependencies(faust faust-agent faust_cli)
endif()
if(FAUST_EXAMPLES)
  add_subdirectory(examples)
endif()
if(FAUST_DEVELOPER)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
include(cmake/install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(packaging/deb.cmake)
endif()
