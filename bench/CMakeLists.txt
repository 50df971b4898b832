add_library(faust_bench_driver MODULE driver.cpp)
target_link_libraries(faust_bench_driver PRIVATE faust::faust)
