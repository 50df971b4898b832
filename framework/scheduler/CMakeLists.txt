faust_part(faust_scheduler
  analysis.cpp appraisal.cpp directions.cpp faults.cpp gang.cpp gang_gathering.cpp gang_model.cpp
  gang_packing.cpp gang_trials.cpp graph.cpp placer.cpp planner.cpp platform.cpp portfolio.cpp provision.cpp
  ranks.cpp renewal.cpp search.cpp timeline.cpp)

if(FAUST_DEVELOPER)
  faust_part(faust_simulation
    simulation/agents.cpp simulation/baselines.cpp simulation/dispatch.cpp simulation/shapes.cpp
    simulation/traffic.cpp simulation/world.cpp)
  target_link_libraries(faust_simulation PUBLIC faust_scheduler)
endif()
