wireup_library(agent USES discovery live probes protocol record_format tracer wire)
