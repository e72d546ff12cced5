wireup_library(probes USES model LINKS PkgConfig::hwloc PkgConfig::elfutils ZLIB::ZLIB)
