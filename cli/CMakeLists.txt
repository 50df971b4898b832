faust_part(faust_cli_parts
  attending.cpp call_tree.cpp command.cpp deploying.cpp job_options.cpp json_output.cpp parser.cpp
  chart_layout.cpp plan_chart.cpp plan_figures.cpp plan_report.cpp submitted_plan.cpp
  pool_reasons.cpp progress_line.cpp ready_reasons.cpp reasons.cpp replay.cpp target.cpp terminal.cpp value_json.cpp wording.cpp
  commands/advert.cpp commands/control.cpp commands/doctor.cpp commands/down.cpp commands/edit.cpp
  commands/export.cpp commands/failures.cpp commands/logs.cpp commands/ls.cpp commands/show.cpp
  commands/fetch.cpp commands/host.cpp commands/host_files.cpp commands/host_ls.cpp
  commands/submit.cpp commands/up.cpp commands/uri.cpp commands/wait.cpp commands/why.cpp
  commands/eval.cpp commands/plan.cpp commands/pool.cpp commands/pool_ls.cpp commands/tuple.cpp
  commands/tuple_spaces.cpp commands/user.cpp condor_files.cpp
  commands/fs.cpp commands/fs_names.cpp commands/mapreduce.cpp replicated_files.cpp modules_files.cpp
  catalogue.cpp manual_page.cpp commands/backup.cpp commands/dashboard.cpp commands/retention.cpp)
target_link_libraries(faust_cli_parts
  PUBLIC faust_batch faust_condor faust_dashboard faust_framework faust_workflow PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(faust_cli main.cpp)
set_target_properties(faust_cli PROPERTIES OUTPUT_NAME faust)
target_link_libraries(faust_cli PRIVATE faust_cli_parts)
add_custom_command(TARGET faust_cli POST_BUILD
  COMMAND faust_cli --manual > "${PROJECT_BINARY_DIR}/faust.1" BYPRODUCTS "${PROJECT_BINARY_DIR}/faust.1")
