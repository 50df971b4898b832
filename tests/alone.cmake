# While it fills the disk's queue, a flush takes seconds, which is longer than other tests' allocations allow.
set_tests_properties(LongProcesses.P5_FiveGigabytesOfOutputTakeNoMemoryAndAreAllKept PROPERTIES RUN_SERIAL TRUE)
# Its 256 clients would starve any other test.
set_tests_properties(LongModules.DielsStressTestPassesWith16ShardsAnd256Clients PROPERTIES RUN_SERIAL TRUE)
