// Finds host names, user names, paths and addresses in a job's own words, and puts consistent stand-ins in their place.
// Paths and addresses show by their shape. Names mostly do not, so they are learned from the whole capture first.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "report/address_stand_ins.h"

namespace wireup {

class StandIns {
 public:
  void learn_host(std::string_view name);
  void learn_user(std::string_view name);
  void learn_path(std::string_view path);
  void learn_host_id(std::string_view digits);
  // The name of a program, library or source file. It stays at the end of a path, as stacks show it anyway.
  void keep_file_name(std::string_view name) { kept_files_.emplace(name); }
  // Names that only their place gives away, as in "[node1:4182]", "ada@node1" and "/home/ada".
  void learn_from(std::string_view text);
  // Numbers the names that have been learned. Those of an earlier call keep their stand-ins.
  void assign();

  std::string text(std::string_view text);
  // All of it names a host, even if it is only a number.
  std::string whole_host(std::string_view name);
  // All of it is one path, blanks included.
  std::string path(std::string_view path);
  std::string host_id(std::string_view digits) { return noted(digits, addresses_.host_id(digits)); }
  std::string serial(std::string_view id) { return noted(id, addresses_.serial(id)); }
  // Equal stays equal, and there is no way back.
  std::string hash(std::string_view hash) { return addresses_.serial(hash); }

  // By stand-in.
  const std::map<std::string, std::string>& originals() const { return originals_; }

 private:
  void learn_from_phrases(std::string_view text);
  void learn_before_path(std::string_view before, std::string_view rest);
  void learn_from_home(std::string_view path);
  std::string noted(std::string_view original, std::string stand_in);
  std::string numbered(std::string_view kind, std::string_view original);
  void add_word(const std::string& word, const std::string& stand_in);
  std::string host(std::string_view name);
  std::string component(std::string_view name, bool is_last, bool is_in_system);

  std::optional<Replacement> location_at(std::string_view before, std::string_view rest);
  std::optional<Replacement> url_at(std::string_view rest);
  std::optional<Replacement> replacement_at(std::string_view before, std::string_view rest);
  std::optional<Replacement> word_at(std::string_view rest, bool starts_word);
  std::optional<Replacement> host_list_at(std::string_view rest);
  std::optional<Replacement> unknown_host_at(std::string_view rest);
  std::optional<Replacement> hex_id_at(std::string_view before, std::string_view rest);
  std::size_t path_length(std::string_view before, std::string_view rest) const;
  std::string without_names(std::string_view text, bool finds_paths);

  AddressStandIns addresses_;
  std::set<std::string> hosts_;  // without their domains
  std::set<std::string> users_;
  std::set<std::string> domains_;
  std::set<std::string> file_names_;                   // those that are also recognised without a directory
  std::set<std::string, std::less<>> host_stems_;      // "node", of node1
  std::set<std::string, std::less<>> odd_components_;  // of paths: those with blanks or punctuation
  std::unordered_set<std::string> components_;
  std::unordered_set<std::string> kept_files_;
  std::unordered_map<std::string, std::string> words_;  // each with its stand-in
  std::set<std::size_t, std::greater<>> word_lengths_;
  std::map<std::string, std::unordered_map<std::string, std::string>, std::less<>> numbered_;  // by kind
  std::map<std::string, std::string> originals_;
};

}  // namespace wireup
