wireup_library(protocol LINKS ZLIB::ZLIB)
