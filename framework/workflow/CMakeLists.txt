find_package(ZLIB REQUIRED)

faust_part(faust_workflow
  cost_model.cpp graph.cpp json_scan.cpp packed_text.cpp record.cpp wfformat.cpp workflow.cpp)
target_link_libraries(faust_workflow
  PUBLIC faust_hostfiles faust_scheduler PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
