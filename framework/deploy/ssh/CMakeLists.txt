pkg_check_modules(libssh REQUIRED IMPORTED_TARGET libssh>=0.9)

faust_part(faust_ssh
  channel_pump.cpp child.cpp command.cpp configuration.cpp failures.cpp host_keys.cpp keys.cpp
  leg.cpp libssh_carrier.cpp libssh_session.cpp login.cpp masters.cpp sockets.cpp
  system_carrier.cpp system_line.cpp way.cpp)
target_link_libraries(faust_ssh PUBLIC faust_advert faust_formats PRIVATE faust_deploy PkgConfig::libssh)
