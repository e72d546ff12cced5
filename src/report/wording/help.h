// The actions that a finding advises.
#pragma once

#include "diagnosis/conclusion.h"
#include "report/wording/sentences.h"

namespace wireup {

struct Help {
  std::vector<std::string> actions;  // the best first
  bool is_particular = false;        // They come from the evidence or the message, and not just from the cause.
  std::vector<std::string> sites;    // what a site's files add
};

Help help_for(const Claim& claim, const Circumstances& circumstances);

// Facts keep MPI's own words for a Python job, as they describe its library. Advice is about the user's script.
Terms terms_of_facts(const Circumstances& circumstances);
Terms terms_of_advice(const Circumstances& circumstances);

}  // namespace wireup
