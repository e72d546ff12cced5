#include <filesystem>

#include "cli/commands.h"
#include "cli/live.h"
#include "cli/output.h"
#include "diagnosis/diagnose.h"
#include "importers/load.h"

namespace wireup::cli {

int analyze(const Options& options) {
  // This comes first, as it has a deadline for file systems.
  auto output = Output::open(options);
  if (!output) return refuse(output.error());
  for (const std::string& path : options.output_paths) {
    const auto is_it = [&](const std::string& input) {
      std::error_code absent;
      return std::filesystem::equivalent(input, path, absent);
    };
    if (std::ranges::any_of(options.words, is_it))
      return refuse(error("{} is being analyzed, and -o would replace it; choose another name", path));
  }
  auto capture = load_capture(options.words);
  if (!capture) return refuse(capture.error());
  if (options.live) return watch_capture(std::move(*capture), options, *output);
  return report(*output, *capture, diagnose(*capture));
}

}  // namespace wireup::cli
