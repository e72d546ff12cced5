wireup_library(wire USES record_format)
