wireup_library(diagnosis)
# Its `using enum` must not reach other files.
set_source_files_properties(symptoms.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
