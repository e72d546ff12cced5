wireup_library(tracer LINKS ${UNWIND_LIBRARY} PkgConfig::elfutils)
target_include_directories(wireup_tracer SYSTEM PRIVATE ${unwind_INCLUDE_DIRS})
