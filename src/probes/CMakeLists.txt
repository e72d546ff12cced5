wireup_library(probes LINKS PkgConfig::hwloc PkgConfig::elfutils ZLIB::ZLIB)
