// The hosts side by side, and the pages of one host and of one fact.
#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "model/host_list.h"
#include "tui/page.h"

namespace wireup::tui {
namespace {

constexpr int kNarrowestColumn = 24;
constexpr std::size_t kMostVariants = 100;

std::string_view value_in(const std::vector<HostFact>& facts, const HostTable::Row& row) {
  const auto found = std::ranges::find_if(
      facts, [&](const HostFact& fact) { return fact.topic == row.topic && fact.name == row.name; });
  return found == facts.end() ? "" : std::string_view{found->value};
}

// A page with the values of one fact in full, since the table's columns cut them.
OwnedView fact_page(const std::string& name, std::vector<HostVariant> variants) {
  return page(name, [name, variants = std::move(variants)](Page& page) {
    for (const HostVariant& variant : variants) {
      page.section(fold_host_list(variant.hosts, std::max(page.size().width - 16, 20)),
                   Line{variant.hosts.size() > 1 ? count_of(variant.hosts.size(), "host") : "", Style::faint});
      page.field(name, variant.value.empty() ? "not known" : variant.value);
    }
  });
}

class HostsView : public View {
 public:
  std::string title() const override { return "Hosts"; }

  std::vector<Hint> hints() const override {
    std::vector<Hint> hints{{key::enter, "Enter", "Values"}};
    if (shown_.size() < picked_.size()) hints.push_back({U'>', "←→", "More hosts"});
    return hints;
  }

  bool press(Key key) override {
    if (key == key::right || key == U'>' || key == U'.') {
      ++first_column_;
    } else if (key == key::left || key == U'<' || key == U',') {
      first_column_ -= std::min<std::size_t>(first_column_, 1);
    } else {
      return View::press(key);
    }
    look_up_columns();
    return true;
  }

 private:
  struct Column {
    const Host* host;
    std::vector<HostFact> facts;
  };

  const HostTable& table() const { return snapshot().hosts; }
  int name_width() const { return std::clamp(size().width * 3 / 10, 8, 36); }
  int room() const { return size().width - name_width() - 1; }
  int column_width() const { return std::min(room() / std::max(static_cast<int>(shown_.size()), 1), 60) - 1; }

  void look_up_columns() {
    const std::size_t count = std::min<std::size_t>(std::max(room() / kNarrowestColumn, 1), picked_.size());
    first_column_ = std::min(first_column_, picked_.size() - count);
    shown_.clear();
    for (const Host* host : std::span{picked_}.subspan(first_column_, count))
      shown_.push_back({host, table().facts_of(*host)});
  }

  void list(const Query& filter) override {
    const Analysis& job = snapshot().job;
    picked_ = table().columns;
    if (!filter.empty()) {
      std::erase_if(picked_,
                    [&](const Host* host) { return !filter.picks_host(job.host(host->name) - job.hosts().data()); });
    }
    look_up_columns();
    const auto keep = [&](Node node) { return !picked_.empty() && filter.picks_fact(text_of(node)); };
    outline_.show(table().tree, filter.empty() ? NodeTest{} : keep);
  }

  std::string text_of(Node node) const {
    const HostTable::Row& entry = table().rows[node];
    std::string text = entry.topic ? fmt::format("{} {}", topic_title(*entry.topic), entry.name) : entry.name;
    for (const Column& column : shown_) text.append(" ").append(value_in(column.facts, entry));
    return text;
  }

  std::optional<Line> column_titles() const override {
    const bool is_part = shown_.size() < picked_.size();
    Line line = Line{}.column(
        is_part ? fmt::format("{}-{} OF {}", first_column_ + 1, first_column_ + shown_.size(), picked_.size()) : "",
        name_width());
    for (const Column& column : shown_) {
      line.column(column.host->name + (column.host->answered == false ? " (no answer)" : ""), column_width());
    }
    return line;
  }

  Line row(Node node) const override {
    const HostTable::Row& entry = table().rows[node];
    if (!entry.topic) return heading(node, entry.name);
    Line line{entry.difference != nullptr ? "≠ " : "  ", Style::waiting};
    line.column(entry.name, name_width() - 2, entry.difference != nullptr ? Style::waiting : Style::faint);
    for (const Column& column : shown_) {
      const std::string_view value = value_in(column.facts, entry);
      const bool is_odd = entry.difference != nullptr && !value.empty() &&
                          value != entry.difference->variants.back().value &&
                          !table().facts.only_launches(*column.host);
      line.column(is_odd          ? fmt::format("*{}", value)
                  : value.empty() ? "-"
                                  : std::string{value},
                  column_width(),
                  is_odd          ? Style::bad
                  : value.empty() ? Style::faint
                                  : Style::plain);
    }
    return line;
  }

  bool matches(Node node, const Query& query) const override { return query.matches_text(text_of(node)); }

  OwnedView open(Node node) const override {
    const HostTable::Row& entry = table().rows[node];
    if (!entry.topic) return nullptr;
    std::vector<HostVariant> variants;
    if (entry.difference != nullptr) {
      const auto all = std::span{entry.difference->variants};
      variants.assign(all.begin(), all.first(std::min(all.size(), kMostVariants)).end());
    } else {
      for (const Column& column : shown_)
        variants.push_back({std::string{value_in(column.facts, entry)}, {column.host->name}});
    }
    return fact_page(entry.name, std::move(variants));
  }

  std::string_view why_empty() const override { return "No host was probed."; }

  std::vector<const Host*> picked_;
  std::vector<Column> shown_;
  std::size_t first_column_ = 0;
};

}  // namespace

OwnedView hosts_view() { return std::make_unique<HostsView>(); }

OwnedView host_page(const std::string& name) {
  return page(name, [name](Page& page) {
    const Host* host = page.snapshot().capture.find_host(name);
    page.section(name, Line{host != nullptr && host->answered == false ? " does not answer " : "", Style::bad_badge});
    page.line(Line{"its processes ›"}, [name](const Snapshot&) {
      return process_list("on " + name, [name](const Snapshot& now, ProcessIndex process) {
        return now.capture.processes[process].host == name;
      });
    });
    if (host == nullptr) return;
    for (std::optional<HostTopic> topic; const HostFact& fact : page.snapshot().hosts.facts_of(*host)) {
      if (std::exchange(topic, fact.topic) != fact.topic) page.section(topic_title(fact.topic));
      page.field(fact.name, fact.value);
    }
  });
}

}  // namespace wireup::tui
