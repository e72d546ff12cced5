wireup_library(attach USES discovery protocol)
