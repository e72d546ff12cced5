// The English for each kind of fact. A sentence is a pattern:
//
//   {name}            the fact's value of that name; a flag prints nothing
//   [A]  [A|B]        A, unless one of A's own values is unknown, empty or false; else B
//   {name:one/many}   by how many the value counts: {ranks:is/are}. A fact counts as its first value does.
//   {name:#noun}      a number with its noun: "3 ranks"
//   {name:shell}      a text as one word to a shell
//   {name:long}       more of a list of ranks or hosts than a headline has room for
//   {name:and}        a list of facts, joined with " and "; `clauses` joins with "; ", `words` with a blank
//   {name:pattern}    a text that is itself a pattern over the fact's values
//   {name:meaning}    what a request of that operation is for, in everyday words; `doing` is the same for a phase
//   \{                that character
#pragma once

#include <functional>

#include "diagnosis/facts/fact.h"

namespace wireup {

struct Sentence {
  const fact::Kind& kind;
  std::string_view pattern;
};
using Sentences = std::vector<Sentence>;

Sentences sentences_of_after_start();
Sentences sentences_of_hosts();
Sentences sentences_of_launch();
Sentences sentences_of_network();
Sentences sentences_of_output();
Sentences sentences_of_processes();
Sentences sentences_of_pytorch();
Sentences sentences_of_ranks();
Sentences sentences_of_traffic();

// Null if the kind has no sentence, which a test rules out.
const std::string_view* pattern_of(const fact::Kind& kind);

// What our own words, which are those of MPI in C, are changed to suit.
struct Terms {
  Terms(MpiFamily its_runtime = MpiFamily::unknown) : runtime{its_runtime} {}

  MpiFamily runtime;
  bool is_python = false;     // A script imports MPI, and has no MPI_Init to call.
  bool is_under_run = false;  // A clause that advises `run` is left out.
};
std::string in_terms_of(Terms terms, std::string_view words);

// These texts hold the job's own words: pass them through printable(), or escape them.

std::string say(const Fact& fact, Terms terms = {});
// Gives null for a name that no value has.
using ValueFinder = std::function<const fact::Datum*(std::string_view name)>;
// Nothing if a value outside the pattern's brackets is unknown, empty or false.
std::optional<std::string> say_if_known(std::string_view pattern, const ValueFinder& find, Terms terms);

}  // namespace wireup
