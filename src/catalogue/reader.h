// Reads the catalogue's TOML. An error is "FILE:LINE: reason". Patterns are checked by importers/, which knows them.
#pragma once

#include "base/result.h"
#include "catalogue/catalogue.h"
#include "catalogue/data_files.h"

namespace wireup {

Result<Catalogue> read_built_in_catalogue();
// A catalogue with only one table filled in, such as "cause.firewall", or one list of tables, such as "[case]".
Result<Catalogue> read_built_in_table(std::string_view table);
Result<Catalogue> with_site_file(Catalogue known, const DataFile& file);

}  // namespace wireup
