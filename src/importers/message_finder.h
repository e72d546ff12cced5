// Turns the entries of a log into messages: by the catalogue's rows, and other errors by their parts.
#pragma once

#include <functional>
#include <map>
#include <tuple>

#include "catalogue/catalogue.h"
#include "importers/error_lines.h"

namespace wireup {

// Gathers messages, and folds those that differ only in their rank.
class MessageFinder {
 public:
  using PlaceInRun = std::function<std::optional<WorldId>(const Message&)>;
  explicit MessageFinder(PlaceInRun place) : place_{std::move(place)} {}

  void read(const Entry& entry);
  // The MPIs whose rows have matched.
  const std::vector<MpiFamily>& families() const { return families_; }

  // A sentence for each limit that the log has passed.
  std::vector<std::string> cuts() const;
  std::vector<Message> finish() &&;

 private:
  struct Folded {
    Message message;
    std::vector<Rank> ranks;
    std::vector<Pid> pids;
  };
  using Likeness = std::tuple<std::optional<WorldId>, std::string, std::string, std::vector<std::string>, std::string,
                              std::string, std::optional<std::int32_t>, bool, std::string>;

  void note_rank(const Entry& entry);
  Message describe(const MessageRow& row, const Entry& entry, const Match& match, bool has_prefix);
  std::vector<std::string> hosts_in(std::string_view list);
  void add(const MessageRow& row, const Entry& entry, const Match& match, ErrorLines& errors);
  // False if the line is not taken for an error.
  bool add_unlisted(const Entry& entry, const ErrorLine& line);
  void add_complaints(const Entry& entry, const ErrorLines& errors);
  // `wording` tells apart the messages of one symptom.
  Folded* fold(Message message, std::string wording);

  PlaceInRun place_;
  std::vector<Folded> folded_;
  std::map<Likeness, std::size_t> places_;
  std::map<std::string, std::size_t> counts_;
  std::vector<MpiFamily> families_;
  std::size_t error_lines_ = 0;
  std::size_t complaints_ = 0;
  std::size_t lines_left_for_complaints_ = 5000;  // Each word of them is looked up, which is slow.
  std::size_t errors_of_no_speaker_ = 0;
  std::map<std::pair<std::string, Pid>, Rank> ranks_;
  std::size_t understood_to_ = 0;
  std::size_t hosts_expanded_ = 0;
  bool has_cut_host_list_ = false;
  std::size_t messages_left_out_ = 0;
};

// Gives a message that an earlier release saved what today's rows tell of its text.
void read_again(Message& message);

}  // namespace wireup
