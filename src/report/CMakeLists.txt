wireup_library(report USES diagnosis record_format)
