add_compile_options(-fsanitize=${FAUST_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
add_link_options(-fsanitize=${FAUST_SANITIZE})

# Built in, since an agent on a test host gets no environment and nobody reads its errors.
function(report_findings_to_files directory)
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL EXECUTABLE)
      target_sources(${target} PRIVATE $<TARGET_OBJECTS:faust_sanitizer_options>)
    endif()
  endforeach()
  get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    report_findings_to_files("${child}")
  endforeach()
endfunction()

if(FAUST_DEVELOPER)
  file(CONFIGURE OUTPUT sanitizer_options.cpp CONTENT [[
#define REPORTS "log_path=@PROJECT_BINARY_DIR@/findings/report:log_exe_name=1:handle_segv=0"
extern "C" const char* __asan_default_options() { return REPORTS; }
extern "C" const char* __tsan_default_options() { return REPORTS ":atexit_sleep_ms=0:report_thread_leaks=0"; }
extern "C" const char* __ubsan_default_options() { return REPORTS ":print_stacktrace=1"; }
]] @ONLY)
  add_library(faust_sanitizer_options OBJECT "${PROJECT_BINARY_DIR}/sanitizer_options.cpp")
  target_compile_options(faust_sanitizer_options PRIVATE -fno-sanitize=all)
  cmake_language(DEFER CALL report_findings_to_files "${PROJECT_SOURCE_DIR}")
endif()
