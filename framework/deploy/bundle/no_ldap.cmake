# libpq can look up a service in LDAP, which no agent asks of it. That library and those that it needs
# are a third of a bundle, so bundles get one that has the same names and always fails.
execute_process(COMMAND "${CMAKE_OBJDUMP}" -p -T "${PostgreSQL_LIBRARY_RELEASE}"
                OUTPUT_VARIABLE needs ERROR_QUIET)
if(needs MATCHES "required from (libldap[^:]*):[^A-Z]*([A-Z]+_[0-9.]+)\n")
  set(file_name "${CMAKE_MATCH_1}")
  file(CONFIGURE OUTPUT no_ldap.map CONTENT "${CMAKE_MATCH_2} { global: ldap_*; local: *; };\n")
  string(REGEX MATCHALL " ldap_[a-z0-9_]+" functions "${needs}")
  list(TRANSFORM functions REPLACE " (.+)" "LINKER:--defsym=\\1=faust_no_ldap")

  add_library(faust_no_ldap SHARED no_ldap.cpp)
  set_target_properties(faust_no_ldap PROPERTIES
    PREFIX "" SUFFIX "" OUTPUT_NAME "${file_name}"
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/faust")
  target_link_options(faust_no_ldap PRIVATE
    ${functions} "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/no_ldap.map")
  add_dependencies(faust_bundle faust_no_ldap)
  install(TARGETS faust_no_ldap LIBRARY DESTINATION libexec/faust)
endif()
