add_subdirectory(monitor)

faust_part(faust_log log.cpp)
target_link_libraries(faust_log PRIVATE spdlog::spdlog)

faust_part(faust_cache
  cache/chunk_keeper.cpp cache/courier.cpp cache/depot.cpp cache/file_cache.cpp cache/on_call.cpp
  cache/peers.cpp cache/staging.cpp)
target_link_libraries(faust_cache PUBLIC faust_log faust_replicated PRIVATE OpenSSL::SSL)

faust_part(faust_mpi
  mpi/child.cpp mpi/folder.cpp mpi/gang.cpp mpi/hub.cpp mpi/launch.cpp mpi/member.cpp
  mpi/open_mpi.cpp mpi/rendezvous.cpp)
target_link_libraries(faust_mpi PUBLIC faust_cache)

faust_part(faust_shards
  tuple/desk.cpp tuple/feeder.cpp tuple/replica.cpp tuple/server.cpp tuple/shard.cpp tuple/warden.cpp)
target_link_libraries(faust_shards PUBLIC faust_cache faust_route)

faust_part(faust_agent_parts
  agent.cpp alarms.cpp backlog.cpp enrolment.cpp event_loop.cpp mailbox.cpp orders.cpp outbox.cpp
  output_files.cpp planner.cpp store_link.cpp yielding.cpp
  sharing/flock.cpp sharing/owner_policy.cpp sharing/presence.cpp
  execute/condor_outputs.cpp execute/condor_preparation.cpp execute/condor_surroundings.cpp
  batch/broker.cpp batch/clerk.cpp batch/dossier.cpp batch/glide_in.cpp batch/purchaser.cpp
  batch/node_program.cpp batch/steward.cpp relay/relay.cpp execute/checkpoints.cpp execute/porter.cpp
  execute/capture.cpp execute/channel.cpp execute/crew.cpp execute/inputs.cpp execute/ledger.cpp
  execute/nursery.cpp execute/outputs.cpp execute/preparation.cpp execute/process_tree.cpp
  execute/program.cpp execute/replicated_files.cpp execute/shepherd.cpp execute/spawn.cpp execute/workshop.cpp
  workers/foreman.cpp workers/hiring.cpp workers/master.cpp workers/programs.cpp workers/shift.cpp
  workers/task_logs.cpp)
target_link_libraries(faust_agent_parts PUBLIC faust_cache faust_deploy faust_monitor faust_mpi faust_planning faust_tunnel
  faust_bundle faust_condor_job faust_protocol faust_shards
  PRIVATE Boost::filesystem OpenSSL::SSL)

faust_part(faust_keeper keeper/custodian.cpp keeper/gate.cpp keeper/keeper.cpp keeper/store_tunnel.cpp)
target_link_libraries(faust_keeper PUBLIC faust_log faust_monitor faust_remote)

add_executable(faust-agent main.cpp)
target_link_libraries(faust-agent PRIVATE faust_agent_parts faust_keeper CLI11::CLI11)
