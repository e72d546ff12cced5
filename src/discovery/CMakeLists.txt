wireup_library(discovery USES probes protocol)
