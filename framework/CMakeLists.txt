faust_part(faust_formats
  formats/csv_reader.cpp formats/csv_writer.cpp formats/indices.cpp formats/placeholders.cpp
  formats/shell_context.cpp formats/shell_words.cpp formats/table.cpp formats/text.cpp
  formats/text_file.cpp formats/units.cpp)

faust_part(faust_xml formats/xml.cpp)
target_link_libraries(faust_xml PUBLIC faust_formats pugixml::pugixml)

add_subdirectory(scheduler)
add_subdirectory(batch)
add_subdirectory(classad)
add_subdirectory(workflow)

faust_part(faust_data
  data/cache_folder.cpp data/download.cpp data/file_names.cpp data/folder_mark.cpp data/gather.cpp data/incoming.cpp
  data/peer_request.cpp data/safe_folder.cpp data/trailing_copy.cpp)
target_link_libraries(faust_data PUBLIC faust_advert faust_formats)

faust_part(faust_deploy deploy/agent_command.cpp deploy/agent_settings.cpp deploy/local_agent.cpp deploy/programs.cpp)
target_link_libraries(faust_deploy PUBLIC faust_data faust_hostfiles PRIVATE faust_batch)

add_subdirectory(planning)
add_subdirectory(condor)

faust_part(faust_peer peer/channel.cpp peer/endpoint.cpp peer/keyed_tls.cpp peer/sealed_link.cpp)
target_link_libraries(faust_peer PUBLIC faust_advert faust_formats PRIVATE OpenSSL::SSL)

faust_part(faust_replicated
  data/peer_client.cpp replicated/chunk_source.cpp replicated/copying.cpp replicated/draft.cpp
  replicated/lease.cpp replicated/range_reader.cpp replicated/station.cpp)
target_link_libraries(faust_replicated PUBLIC faust_data faust_peer)

# What the users of a hosted space share with its agents.
faust_part(faust_route tuple/route.cpp tuple/wire.cpp)
target_link_libraries(faust_route PUBLIC faust_peer)

faust_part(faust_modules modules/layout.cpp modules/reader.cpp)
target_link_libraries(faust_modules PUBLIC faust_formats faust_xml)

add_subdirectory(deploy/ssh)
faust_part(faust_remote
  deploy/gate_link.cpp deploy/hosts.cpp deploy/keeper_key.cpp deploy/login.cpp deploy/pools.cpp
  deploy/shutdown.cpp deploy/store_host.cpp)
target_link_libraries(faust_remote PUBLIC faust_bundle faust_deploy faust_ssh faust_tunnel)

add_subdirectory(deploy/bundle)
add_subdirectory(deploy/tunnel)

find_path(MSGPACK_INCLUDE_DIR msgpack.hpp REQUIRED)
# What an agent shares with its workers.
faust_part(faust_protocol
  function/cell.cpp function/program.cpp function/protocol.cpp function/value.cpp loop/chunker.cpp)
target_include_directories(faust_protocol SYSTEM PRIVATE "${MSGPACK_INCLUDE_DIR}")
target_compile_definitions(faust_protocol PRIVATE MSGPACK_NO_BOOST)
target_link_libraries(faust_protocol PUBLIC faust_data)

faust_part(faust_framework
  function/api.cpp function/call_site.cpp function/callees.cpp function/dispatcher.cpp
  function/exceptions.cpp function/gauge.cpp function/local.cpp function/local_engine.cpp
  function/registry.cpp function/results.cpp function/sender.cpp function/settings.cpp function/stored_call.cpp
  function/task_surroundings.cpp function/worker.cpp loop/power.cpp job/causes.cpp
  job/attributes.cpp job/batch.cpp job/dependencies.cpp job/description.cpp job/draft.cpp
  job/handle.cpp job/output.cpp job/progress.cpp job/selector.cpp job/service.cpp job/session.cpp
  job/fetch.cpp job/inputs.cpp job/retry.cpp resource/reservation.cpp resource/resmon.cpp resource/resource.cpp
  resource/service.cpp tree/advert.cpp job/linked_program.cpp
  flow/driver.cpp flow/key_index.cpp flow/plan.cpp flow/records.cpp flow/runs.cpp flow/splits.cpp
  flow/streaming.cpp flow/submission.cpp flow/task.cpp
  replicated/file_system.cpp replicated/own_station.cpp
  tuple/c_api.cpp tuple/hosted.cpp tuple/objects.cpp tuple/opening.cpp tuple/search.cpp tuple/space.cpp job/surroundings.cpp
  tuple/this_module.cpp tuple/tuple_space.cpp)
target_link_libraries(faust_framework PUBLIC faust_condor_job faust_modules faust_planning faust_protocol faust_remote faust_replicated
  faust_route)

# What applications link. It is shared, so that they need none of its dependencies' headers or
# flags, and so that it can find faust-agent from its own place.
add_library(faust SHARED library.cpp)
add_library(faust::faust ALIAS faust)
target_link_libraries(faust PRIVATE -Wl,--whole-archive faust_framework faust_protocol -Wl,--no-whole-archive)
# Exporting only the API lets the linker drop the rest, which an idle application would have in memory.
target_link_options(faust PRIVATE
  LINKER:--gc-sections "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_compile_features(faust PUBLIC cxx_std_20)
target_include_directories(faust PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/advert/include>")
set_target_properties(faust PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
