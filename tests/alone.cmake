# While it fills the disk's queue, a flush takes seconds, which is longer than other tests' allocations allow.
set_tests_properties(LongProcesses.P5_FiveGigabytesOfOutputTakeNoMemoryAndAreAllKept PROPERTIES RUN_SERIAL TRUE)
# Their hundreds of processes starve any other test, whose store then takes every pause for an outage.
set_tests_properties(
  LongManyNodes.TwoHundredAgentsWorkWithThirtyConnections
  LongModules.DielsStressTestPassesWith16ShardsAnd256Clients PROPERTIES RUN_SERIAL TRUE)
# On a crowded machine a worker is rightly set aside, which changes the chunks.
set_tests_properties(Loops.WorkersGetTheChunksOfTheListOfLoopsMapsAndArrays PROPERTIES RUN_SERIAL TRUE)
