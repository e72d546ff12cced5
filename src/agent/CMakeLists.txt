wireup_library(agent USES attach discovery live probes protocol record_format tracer wire)
