add_subdirectory(monitor)

faust_part(faust_agent_parts
  agent.cpp backlog.cpp enrolment.cpp event_loop.cpp log.cpp orders.cpp outbox.cpp output_files.cpp
  store_link.cpp
  execute/capture.cpp execute/channel.cpp execute/crew.cpp execute/ledger.cpp execute/nursery.cpp
  execute/preparation.cpp execute/process_tree.cpp execute/program.cpp execute/shepherd.cpp
  execute/spawn.cpp)
target_link_libraries(faust_agent_parts PUBLIC faust_deploy faust_monitor PRIVATE Boost::filesystem spdlog::spdlog)

add_executable(faust-agent main.cpp)
target_link_libraries(faust-agent PRIVATE faust_agent_parts CLI11::CLI11)
