// The job's messages, grouped by what they point to. rules/messages.cpp weighs each group against what became of the
// job.
#pragma once

#include <vector>

#include "diagnosis/printed.h"
#include "diagnosis/rule.h"

namespace wireup::rules {

// The messages that point to one cause in one phase, and the meaning of the most telling.
struct MessageGroup {
  Meaning meaning;
  const Message* most_telling = nullptr;
  std::vector<const Message*> messages;
  std::vector<const Message*> sequels;  // Messages that report the same failure, and give no reason.
};

std::vector<MessageGroup> group_by_cause(const Analysis& job);
// What the group says, taken at its word: the cause, the hosts or ranks, and the quotations.
Claim claim_of_group(const Analysis& job, const MessageGroup& group);
// The messages of the group that are quoted.
std::vector<const Message*> samples_of(const MessageGroup& group);
// One line or help text may hold two messages, which then have the same quotation.
bool repeats(const Message& message, const std::vector<const Message*>& shown);

}  // namespace wireup::rules
