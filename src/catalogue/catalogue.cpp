#include "catalogue/catalogue.h"

#include <fmt/core.h>

#include <mutex>
#include <stdexcept>

#include "base/ids.h"
#include "catalogue/reader.h"

namespace wireup {
namespace {

Catalogue checked(Result<Catalogue> built_in) {
  if (!built_in) throw std::logic_error{built_in.error().message};
  return *std::move(built_in);
}

std::optional<Catalogue>& catalogue_of_site() {
  static std::optional<Catalogue> extended;
  return extended;
}

// To parse all the data would take a fifth of an attach, and a job that has printed nothing needs only a table or two.
const Catalogue& catalogue_with(const std::string& table) {
  if (const auto& extended = catalogue_of_site()) return *extended;
  static std::mutex mutex;
  static std::map<std::string, Catalogue> parts;
  const std::lock_guard lock{mutex};
  if (!parts.contains(table)) parts.emplace(table, checked(read_built_in_table(table)));
  return parts.at(table);
}

}  // namespace

const Catalogue& catalogue() {
  if (const auto& extended = catalogue_of_site()) return *extended;
  static const Catalogue built_in = checked(read_built_in_catalogue());
  return built_in;
}

void use_catalogue(Catalogue extended) {
  for (const std::string& name : extended.site_causes) add_name<Cause>(name);
  catalogue_of_site() = std::move(extended);
}

const CauseEntry& entry_of(Cause cause) {
  return catalogue_with(fmt::format("cause.{}", name_of(cause))).causes.at(raw(cause));
}

const PhaseEntry& entry_of(Phase phase) {
  return catalogue_with(fmt::format("phase.{}", name_of(phase))).phases.at(raw(phase));
}

std::span<const PlainCase> plain_cases() { return catalogue_with("[case]").plain_cases; }

std::string site_contact() {
  const auto& extended = catalogue_of_site();
  return extended ? extended->contact : "";
}

const Meaning& meaning_of(std::string_view symptom) {
  const auto& symptoms = catalogue().symptoms;
  const auto found = symptoms.find(symptom);
  return found != symptoms.end() ? found->second : symptoms.at(symptom::kError);
}

}  // namespace wireup
