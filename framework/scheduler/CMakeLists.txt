faust_part(faust_scheduler
  analysis.cpp directions.cpp gang.cpp graph.cpp placer.cpp planner.cpp platform.cpp portfolio.cpp
  ranks.cpp search.cpp timeline.cpp)

if(FAUST_DEVELOPER)
  faust_part(faust_simulation simulation/baselines.cpp simulation/dispatch.cpp)
  target_link_libraries(faust_simulation PUBLIC faust_scheduler)
endif()
