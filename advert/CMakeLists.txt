faust_part(faust_advert
  allocations.cpp backup.cpp backup_file.cpp bridge.cpp bytes.cpp calls.cpp chunks.cpp client.cpp
  companion.cpp connection.cpp control.cpp copies.cpp deployments.cpp descriptor.cpp digest.cpp
  embedded_server.cpp exchange.cpp files.cpp hosts.cpp json_records.cpp listener.cpp location.cpp
  login.cpp message_socket.cpp migration.cpp plans.cpp pooler.cpp pools.cpp postgres_programs.cpp
  process.cpp reader.cpp records.cpp relay.cpp shards.cpp spaces.cpp steps.cpp stored_files.cpp
  stream.cpp submission.cpp tree.cpp tuples.cpp users.cpp views.cpp wire.cpp)
target_link_libraries(faust_advert
  PRIVATE faust_schema PkgConfig::pqxx PostgreSQL::PostgreSQL nlohmann_json::nlohmann_json
          OpenSSL::SSL ZLIB::ZLIB ${CMAKE_DL_LIBS})
