faust_part(faust_monitor
  commands.cpp directories.cpp fit.cpp gpus.cpp machine.cpp network.cpp probes.cpp sampler.cpp
  speed.cpp survey.cpp timetable.cpp)
target_link_libraries(faust_monitor PUBLIC faust_batch faust_deploy)
# A host's speed must not depend on the build type.
set_source_files_properties(speed.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
