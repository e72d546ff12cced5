// The keys, and what a cause means.
#include "report/advice.h"
#include "tui/page.h"

namespace wireup::tui {
namespace {

using Entries = std::initializer_list<std::pair<std::string_view, std::string_view>>;

void write_entries(Page& page, std::string_view title, Entries entries) {
  constexpr int kKeyWidth = 18;
  page.section(title);
  for (const auto& [keys, meaning] : entries)
    page.text(Line{keys, Style::strong}.pad(kKeyWidth).add(meaning), kKeyWidth);
}

void write_help(Page& page) {
  write_entries(page, "Keys",
                {{"1-5 Tab", "overview, processes, stacks, timeline, hosts"},
                 {"c", "go to the culprit; again, to the next one; Esc comes back"},
                 {"g", "go to a rank by its number"},
                 {"Enter Esc", "open the row; go back"},
                 {"arrows hjkl", "move and fold; also PgUp, PgDn, Home, End and the mouse"},
                 {"Space *", "fold or unfold the row; all rows"},
                 {"/ F3 n N", "search; the next match; the one before"},
                 {"\\ F4", "filter the processes, stacks, timeline and hosts"},
                 {"r F5", "take a sample now"},
                 {"p", "pause or resume sampling"},
                 {"s F2", "save, in the format that the file's name ends in"},
                 {"t", "in the stacks: all threads, or the main ones"},
                 {"+ - 0", "in the timeline: zoom in, out, and to fit"},
                 {"< >", "pan the timeline, or scroll the hosts"},
                 {"q F10", "quit, and print the report"}});
  write_entries(page, "Search and filter",
                {{"0-15,20", "these ranks, or the process with that id"},
                 {"host:n[01-04]", "these hosts, or those with that text in their names"},
                 {"phase:barrier", "the ranks in that phase"},
                 {"key:hostname", "the messages about such keys, and the ranks that sent them"},
                 {"any other word", "a host, function, file, program, phase, command or key"}});
  write_entries(page, "In the picture of who waits for whom",
                {{"──→", "a wait that was observed"},
                 {"··→", "one that follows from how MPI works, or from the verdict"},
                 {"·?→", "one that is only assumed"},
                 {"!", "the culprit"}});
  write_entries(page, "In the timeline's lanes",
                {{"o M x", "the process starts, calls MPI_Init, ends"},
                 {"i p c B g", "init, put, commit, barrier or fence, get"},
                 {"w u l f A *", "spawn or connect, publish, lookup, finalize, abort, any other"},
                 {"─── ━━━ ···", "a reply came; it is still owed; no request was seen"}});
  page.section("Phases", Line{"with their letters in the map", Style::faint});
  for (const PhaseEntry& entry : phase_entries()) {
    const Standing standing = standing_of(entry.phase);
    Line line = Line{}.repeat(letter_of(standing), 1, style_of(standing)).add(" ");
    page.text(line.column(name_of(standing), 19, style_of(standing)).add(entry.headline), 22);
  }
}

}  // namespace

OwnedView help_page() { return page("Help", write_help); }

OwnedView cause_page(Cause cause) {
  return page(wireup::name_of(cause), [cause](Page& page) {
    const CauseEntry& entry = entry_of(cause);
    page.section(wireup::name_of(cause), Line{entry.headline, Style::strong});
    page.text(Line{entry.meaning});
    page.section("To confirm it");
    page.text(Line{entry.confirm});
    page.section("To fix it");
    for (const Fix& fix : entry.fixes) page.field(audience_name(fix.audience), fix.action);
  });
}

}  // namespace wireup::tui
