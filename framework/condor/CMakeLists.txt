# What an agent needs to run a job.
faust_part(faust_condor_job policy.cpp quoting.cpp settings.cpp transfer.cpp user_log.cpp)
target_link_libraries(faust_condor_job PUBLIC faust_classad faust_data)

faust_part(faust_condor_reader
  commands.cpp dag_graph.cpp dag_reader.cpp lines.cpp macro_functions.cpp macros.cpp
  node_commands.cpp proc.cpp proc_files.cpp proc_policies.cpp queue.cpp rescue.cpp submit_file.cpp)
target_link_libraries(faust_condor_reader PUBLIC faust_condor_job)

faust_part(faust_condor
  cluster.cpp dag_rows.cpp homecoming.cpp minding.cpp node_step.cpp plan.cpp rows.cpp script.cpp
  sender.cpp step.cpp)
target_link_libraries(faust_condor PUBLIC faust_condor_reader faust_framework)
