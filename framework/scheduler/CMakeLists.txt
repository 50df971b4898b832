faust_part(faust_scheduler ranks.cpp)
