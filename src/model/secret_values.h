// Removes secrets from a whole capture. A value that is known to be secret in one place is hidden everywhere, because a
// job may print its token, pass it as an argument, or use it in a path.
#pragma once

#include <set>
#include <unordered_map>

#include "base/proc.h"
#include "model/capture.h"

namespace wireup {

// The values of a job's passwords and tokens.
// Without its variable's name, such a value cannot be recognised by its shape.
class SecretValues {
 public:
  // The secrets in wireup-trace's own environment, which is often the job's environment too.
  static const SecretValues& own();

  void learn(const proc::Environment& environment);
  void learn(const std::vector<std::string>& command);
  void learn(const Capture& capture);  // from its command lines

  bool empty() const { return values_.empty(); }
  std::string hidden_in(std::string text) const;

 private:
  void add(std::string_view value);

  // Descending order, so that "abcdef" is hidden before its prefix "abc".
  std::set<std::string, std::greater<>> values_;
  std::unordered_map<std::string, bool> is_secret_name_;  // a cache, since every rank has the same hundred variables
};

// Removes these values, those that the capture's command lines show, and all that model/secrets.h finds.
void remove_secrets(Capture& capture, SecretValues values);
// The same, on a copy. Returns nothing if there is nothing to remove, as is usual: collectors have already done so.
std::optional<Capture> with_secrets_removed(const Capture& capture, SecretValues values = {});

}  // namespace wireup
