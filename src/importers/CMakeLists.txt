wireup_library(importers USES wire LINKS PkgConfig::re2 PkgConfig::zstd ZLIB::ZLIB)
# Its `using enum` must not reach other files.
set_source_files_properties(facts.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
