faust_part(faust_bundle
  bundle.cpp cache.cpp contents.cpp dialogue.cpp landing.cpp landing_script.cpp system_tools.cpp)
target_link_libraries(faust_bundle PUBLIC faust_deploy)
include(no_ldap.cmake)
