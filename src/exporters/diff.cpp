#include "exporters/diff.h"

#include <fmt/core.h>

#include "base/text.h"
#include "exporters/text_page.h"
#include "model/json_writer.h"

namespace wireup {
namespace {

constexpr std::size_t kDeparturesShown = 30;

void write_sides(TextPage& page, const Difference& difference) {
  page.table({{"good", difference.good, Tone::good}, {"bad", difference.bad, Tone::bad}});
}

void write_times(TextPage& page, const std::vector<PhaseTime>& times) {
  if (times.empty()) return;
  const auto show = [](std::optional<Seconds> time) { return time ? format_duration(*time) : "-"; };
  std::vector<TextPage::Row> rows{{"", fmt::format("{:12}{}", "good", "bad")}};
  for (const PhaseTime& time : times) {
    rows.push_back({name_of(time.phase), fmt::format("{:12}{}", show(time.good), show(time.bad))});
  }
  page.heading("when the last process was through each phase");
  page.table(std::move(rows));
}

}  // namespace

void write_diff_text(std::ostream& out, const Diff& diff, const TextStyle& style) {
  TextPage page{out, style};
  if (diff.differences.empty() && diff.bad.state == State::unknown) {
    page.headline("unknown", Tone::warning, "no difference was found, but the second run shows too little to compare");
  } else if (diff.differences.empty()) {
    page.headline("same", Tone::good, "the runs do not differ in what both of them show");
  }
  for (std::size_t i = 0; i < std::min(diff.differences.size(), kDeparturesShown); ++i) {
    const Difference& difference = diff.differences[i];
    if (i > 0) page.blank_line();
    page.headline(fmt::format("differs[{}]", name_of(difference.topic)), i == 0 ? Tone::bad : Tone::strong,
                  difference.summary);
    write_sides(page, difference);
  }
  write_times(page, diff.phase_times);
  std::vector<TextPage::Row> rest;
  if (diff.differences.size() > kDeparturesShown) {
    rest.push_back(
        {"more:", fmt::format("`--format json` has all {} differences", diff.differences.size()), Tone::advice});
  }
  if (diff.good.cause && !diff.bad.cause)
    rest.push_back({"note:", "the first run is the one that fails", Tone::warning});
  for (const std::string& gap : diff.not_compared) rest.push_back({"not compared:", gap, Tone::warning});
  if (!rest.empty()) page.blank_line();
  page.table(std::move(rest));
}

void write_diff_json(std::ostream& out, const Diff& diff) {
  JsonWriter json{out};
  json.begin_object();
  json.header("diff");
  json.fields(diff);
  json.end_object();
}

}  // namespace wireup
