pkg_check_modules(httplib REQUIRED IMPORTED_TARGET GLOBAL cpp-httplib)
faust_embed(files.cpp dashboard/files.hpp faust::dashboard file page queries)
faust_part(faust_dashboard server.cpp token.cpp "${CMAKE_CURRENT_BINARY_DIR}/files.cpp")
target_link_libraries(faust_dashboard
  PUBLIC faust_advert PRIVATE faust_formats PkgConfig::httplib nlohmann_json::nlohmann_json OpenSSL::Crypto)
