wireup_library(runtimes)
