faust_part(faust_batch grid_engine.cpp parsing.cpp pbs.cpp slurm.cpp system.cpp)
target_link_libraries(faust_batch PUBLIC faust_formats PRIVATE pugixml::pugixml)
