faust_part(faust_planning
  addresses.cpp demands.cpp fleet.cpp matching.cpp prospects.cpp replan.cpp seating.cpp situation.cpp)
target_link_libraries(faust_planning PUBLIC faust_classad faust_data faust_scheduler)
