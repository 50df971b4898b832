faust_part(faust_advert
  bytes.cpp client.cpp connection.cpp control.cpp descriptor.cpp embedded_server.cpp exchange.cpp
  json_records.cpp listener.cpp location.cpp migration.cpp postgres_programs.cpp process.cpp
  reader.cpp records.cpp submission.cpp tree.cpp
  bridge.cpp companion.cpp copies.cpp deployments.cpp digest.cpp files.cpp hosts.cpp login.cpp
  plans.cpp relay.cpp
  allocations.cpp calls.cpp message_socket.cpp pooler.cpp pools.cpp shards.cpp spaces.cpp stream.cpp
  chunks.cpp steps.cpp stored_files.cpp tuples.cpp users.cpp wire.cpp
  backup.cpp backup_file.cpp views.cpp)
target_link_libraries(faust_advert
  PRIVATE faust_schema PkgConfig::pqxx PostgreSQL::PostgreSQL nlohmann_json::nlohmann_json
          OpenSSL::SSL ZLIB::ZLIB ${CMAKE_DL_LIBS})
