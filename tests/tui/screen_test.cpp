#include "tui/screen.h"

#include <gmock/gmock.h>

#include <random>

#include "base/text.h"
#include "tui/hung_job.h"

namespace wireup::tui {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// Types and looks, as the loop around a terminal does.
class User {
 public:
  explicit User(Capture capture, Size window = {})
      : size{window},
        screen_{std::make_shared<const Snapshot>(std::move(capture)), {".json", ".html", ".perfetto.json"}} {
    lines();
  }

  std::string types(std::u32string_view keys) {
    for (const Key key : keys) does({key});
    return sees();
  }
  std::string presses(Key key) { return types({&key, 1}); }
  void does(Input input) {
    request = screen_.handle(input);
    lines();
  }
  void gets(Capture capture) { screen_.show(std::make_shared<const Snapshot>(std::move(capture))); }
  Lines lines() { return screen_.draw(size, status); }

  std::string sees() {
    std::string text;
    for (const Line& line : lines()) text += line.text() + "\n";
    return text;
  }
  std::string selection() {
    for (const Line& line : lines()) {
      if (line.width() > 1 && line.cells()[1].style == Style::selected) return line.text();
    }
    return "";
  }
  std::string clicks(std::string_view word) {
    for (int y = 0; const Line& line : lines()) {
      if (const std::string text = line.text(); contains(text, word)) {
        does({key::click, Line{text.substr(0, text.find(word))}.width(), y});
        break;
      }
      ++y;
    }
    return sees();
  }

  Size size;
  Status status{.is_live = true, .age = 3};
  Request request;

 private:
  Screen screen_;
};

// Makes one more rank of a hung_job() stay outside MPI_Init, in this wait.
void make_late(Capture& job, int rank, const Wait& wait) {
  Process& process = *std::ranges::find(job.processes, Rank{rank}, &Process::rank);
  const ProcessState state{.run = RunState::sleeping, .init = InitState::not_called, .wait = job.waits.add(wait)};
  process.states = {state, state};
  process.threads.front().stacks.assign(2, job.stacks.add({{.function = "main", .module = "solver"}}));
  std::erase_if(job.timeline, [&](const Event& event) { return event.ranks.contains(Rank{rank}); });
}

// For a hung_job() on one host.
Wait lock_held_by(const std::string& path, int rank) {
  return {.syscall = "flock", .target = WaitTarget::lock, .path = path, .holders = std::vector{Pid{700001 + rank}}};
}

TEST(Screen, OpensOnWhatIsStuckAndWhy) {
  EXPECT_THAT(User{hung_job(2, 2, 3)}.sees(),
              AllOf(HasSubstr("job 4711 (Slurm)"), HasSubstr("sampled 3 s ago"), HasSubstr("stalled[rank-not-in-init]"),
                    ContainsRegex("before-init +1 rank .* 59 s"), ContainsRegex("barrier +3 ranks .* 0-2"),
                    HasSubstr("node1 bb"), HasSubstr("node2 bM"), HasSubstr("/scratch/in.fifo"), HasSubstr("qQuit")));
}

TEST(Screen, ShowsOneCulpritAmongThousandsOfRanksInTheMap) {
  for (const auto& [hosts, ranks_on_host] : {std::pair{2, 1000}, {20, 100}, {500, 4}}) {
    const std::string seen = User{hung_job(hosts, ranks_on_host, 1777)}.sees();
    EXPECT_THAT(seen, AllOf(ContainsRegex("bMb"), HasSubstr("the oddest of"), HasSubstr("What to do"))) << hosts;
  }
}

TEST(Screen, PutsTheCulpritFirstAndFoldsTheOtherHosts) {
  EXPECT_THAT(User{hung_job(16, 8, 37)}.types(U"2"),
              AllOf(ContainsRegex("mpiexec[^\n]*\n[^\n]*node5[^\n]*\n![^\n]*rank 37 "),
                    ContainsRegex("node1 +700000 barrier +8 ranks"), Not(HasSubstr("rank 0 "))));
}

TEST(Screen, ReachesTheCulpritsStackWithOneKey) {
  User user{hung_job(16, 8, 37)};
  EXPECT_THAT(user.types(U"c"), AllOf(HasSubstr("rank 37 on node5"), HasSubstr("#1 read_input"),
                                      ContainsRegex("fifo +/scratch/in.fifo"), ContainsRegex("open files +1024")));
}

TEST(Screen, ComesBackToWhereTheCulpritWasAskedFor) {
  Capture job = hung_job(2, 2, 3);
  make_late(job, 2, {.syscall = "nanosleep"});
  for (const std::u32string_view place : {U"1jj", U"3j", U"4", U"2\\node1\nG\n", U"?"}) {
    User user{job};
    const std::string before = user.types(place);
    const std::string selected = user.selection();
    EXPECT_THAT(user.types(U"c"), HasSubstr("› rank 2"));
    EXPECT_THAT(user.types(U"c"), HasSubstr("› rank 3"));
    EXPECT_EQ(user.presses(key::escape), before);
    EXPECT_EQ(user.selection(), selected);
  }
}

TEST(Screen, OpensTheProcessesOnTheCulpritOnceThereIsOne) {
  User user{hung_job(16, 8, -1)};
  user.types(U"2");
  EXPECT_THAT(user.selection(), HasSubstr("mpiexec"));
  user.gets(hung_job(16, 8, 37));
  EXPECT_THAT(user.selection(), HasSubstr("rank 37"));
  user.types(U"k");
  user.gets(hung_job(16, 8, 37));
  EXPECT_THAT(user.selection(), HasSubstr("hydra_pmi_proxy"));
}

TEST(Screen, KeepsTheNameOfTheAwaitedFileInTheProcessList) {
  for (const auto& [name, shown] :
       {std::pair{"in.fifo", "open(\"…/in.fifo\")"}, {"boundary_conditions.fifo", "boundary_conditions.fifo"}}) {
    Capture job = hung_job(2, 2, 3);
    job.waits.rows[0].path = fmt::format("/lustre/scratch/project-0042/runs/{}", name);
    User user{job};
    user.types(U"2");
    EXPECT_THAT(user.selection(), HasSubstr(shown));
    user.size.width = 150;
    EXPECT_THAT(user.selection(), HasSubstr(job.waits.rows[0].path));
  }
}

TEST(Screen, DrawsTheWaitsFirstAndOpensTheCulpritFromThem) {
  User user{hung_job(2, 2, 3)};
  EXPECT_THAT(user.sees(), ContainsRegex("Who waits for whom  ──→ observed  ··→ inferred *\n"
                                         "  3 ranks ──→ barrier ··→ ! rank 3 on node2 ──→ the FIFO /scratch/in.fifo"));
  user.clicks("the FIFO");
  EXPECT_THAT(user.presses(key::enter), HasSubstr("#1 read_input"));
  EXPECT_THAT(User{hung_job(2, 2, -1)}.sees(), Not(HasSubstr("Who waits")));
}

TEST(Screen, DrawsAForkAndACycle) {
  Capture job = hung_job(1, 4, 3);
  make_late(job, 2, lock_held_by("/a", 0));
  make_late(job, 1, lock_held_by("/b", 3));
  const std::string seen = User{job, {120, 30}}.sees();
  EXPECT_THAT(seen, ContainsRegex("  rank 0 ──→ barrier *\n"
                                  " {13}├··→ ! rank 2 on node1 ──→ the lock on /a ──→ rank 0 on node1 ──→ back to "
                                  "barrier: a cycle *\n"
                                  " {13}├··→ ! rank 3 on node1 ──→ the FIFO [^\n]*\n"
                                  " {13}└··→ rank 1 on node1 ──→ the lock on /b ──→ rank 3 on node1 \\(as above\\)"));
}

TEST(Screen, LeavesTheAdviceOnTheFirstScreenHoweverLongTheChainIs) {
  Capture job = hung_job(1, 12, 11);
  for (int rank = 1; rank < 11; ++rank)
    make_late(job, rank, lock_held_by(fmt::format("/lustre/scratch/project-0042/runs/part-{}.lock", rank), rank + 1));
  job.waits.rows[0].holders.emplace();  // The FIFO has no writer, so the advice is to start one.
  User user{job};
  EXPECT_THAT(user.sees(), AllOf(HasSubstr("more rows ›"), HasSubstr("a regular file")));
  user.clicks("more rows");
  EXPECT_THAT(user.presses(key::enter), HasSubstr("› Waits"));
  EXPECT_THAT(user.presses(key::end), AllOf(HasSubstr("further waits"), Not(HasSubstr("more rows"))));
}

TEST(Screen, GoesToARankThatIsFoldedAwayAndFilteredOut) {
  User user{hung_job(16, 8, 37)};
  EXPECT_THAT(user.types(U"\\node2\ng100\n"), AllOf(HasSubstr("rank 100 on node13"), HasSubstr("put card-100")));
  EXPECT_THAT(user.types(U"g128\n"), HasSubstr("Rank 128 was not seen"));
}

TEST(Screen, FiltersByRankSetHostPhaseAndKey) {
  const auto filtered = [](const std::u32string& text) { return User{hung_job(12, 2, 3)}.types(U"2\\" + text); };
  EXPECT_THAT(filtered(U"4-5,9"), AllOf(HasSubstr("rank 4 "), HasSubstr("rank 9 "), Not(HasSubstr("rank 8 "))));
  EXPECT_THAT(filtered(U"node1"), AllOf(HasSubstr("rank 1 "), Not(HasSubstr("node10"))));
  EXPECT_THAT(filtered(U"host:node[4-5] 7-20"),
              AllOf(HasSubstr("rank 7 "), Not(HasSubstr("rank 6 ")), Not(HasSubstr("rank 10 "))));
  EXPECT_THAT(filtered(U"phase:BEFORE"), AllOf(HasSubstr("─ rank 3 "), Not(HasSubstr("rank 2 "))));
  EXPECT_THAT(filtered(U"key:card-17"), AllOf(HasSubstr("rank 17 "), Not(HasSubstr("rank 16 "))));
  EXPECT_THAT(filtered(U"read_input"), AllOf(HasSubstr("─ rank 3 "), Not(HasSubstr("rank 2 "))));
  EXPECT_THAT(filtered(U"nothing"), HasSubstr("Nothing here passes the filter"));
}

TEST(Screen, SearchMovesTheCursorAndHidesNothing) {
  User user{hung_job(2, 2, 3)};
  EXPECT_THAT(user.types(U"3/pmi_b"), HasSubstr("read_input"));
  EXPECT_THAT(user.selection(), HasSubstr("PMI_Barrier"));
  EXPECT_THAT(user.types(U"x"), HasSubstr("not found"));
}

TEST(Screen, LeadsFromABranchToItsRanks) {
  EXPECT_THAT(User{hung_job(2, 2, 3)}.types(U"3/PMPI_Init\n\n"),
              AllOf(HasSubstr("› ranks 0-2"), HasSubstr("─ rank 2 "), Not(HasSubstr("─ rank 3 "))));
}

TEST(Screen, ShowsWhoIsInABarrierAndWhoPutAKey) {
  User user{hung_job(2, 2, 3)};
  EXPECT_THAT(user.types(U"4"), AllOf(HasSubstr("ranks 0-2 in, rank 3 missing"), ContainsRegex("rank 2 +put card-2"),
                                      ContainsRegex("rank 0 node1 +p(·)+B(━)+")));
  user.clicks("rank 3 missing");
  EXPECT_THAT(user.presses(key::enter), HasSubstr("#1 read_input"));
}

TEST(Screen, ZoomsAndPansTheTimelineWithinTheJobsLife) {
  User user{hung_job(2, 2, 3)};
  const std::string fitted = user.types(U"4");
  EXPECT_THAT(fitted, HasSubstr("│0.3 s"));
  EXPECT_THAT(user.types(U"++++"), AllOf(HasSubstr("│0.400 s"), Not(ContainsRegex(" p·"))));
  EXPECT_THAT(user.types(U">>>>"), Not(ContainsRegex("B━")));
  EXPECT_THAT(user.types(std::u32string(30, U'-')), AllOf(HasSubstr("│0 s"), HasSubstr("│40 s")));
  EXPECT_EQ(user.types(U"0"), fitted);
}

TEST(Screen, PutsTheOddHostFirstAndMarksItsValue) {
  User user{hung_job(8, 1, 0)};
  EXPECT_THAT(user.types(U"5"),
              AllOf(ContainsRegex("1-2 OF 9 +node3 +node1"), ContainsRegex("≠ kernel +\\*5.10 +6.1")));
  EXPECT_THAT(user.presses(key::right), ContainsRegex("2-3 OF 9 +node1 +node2"));
  EXPECT_THAT(user.types(U"j\n"), HasSubstr("node[1-2,4-8]"));
}

TEST(Screen, KeepsTheCursorOnItsProcessWhenASampleReordersTheRows) {
  User user{hung_job(4, 2, 1)};
  user.types(U"g4\n\x1b");
  user.gets(hung_job(4, 2, 7));
  EXPECT_THAT(user.selection(), HasSubstr("rank 4"));
}

TEST(Screen, KeepsTheVerdictTheAgeAndSilentHostsOnTheSmallestScreen) {
  Capture job = hung_job(2, 2, 3);
  job.hosts.push_back({.name = "node9", .answered = false});
  User user{job, {20, 5}};
  for (const char32_t tab : std::u32string_view{U"12345"}) {
    EXPECT_THAT(user.presses(tab), AllOf(HasSubstr("job 4711"), HasSubstr("3 s"), HasSubstr("stalled"),
                                         HasSubstr("node9"), HasSubstr("qQuit")));
  }
}

TEST(Screen, TurnsClicksIntoKeys) {
  User user{hung_job(2, 2, 3)};
  EXPECT_THAT(user.clicks("Stacks"), HasSubstr("OUTERMOST"));
  EXPECT_THAT(user.clicks("read_input"), HasSubstr("OUTERMOST"));
  EXPECT_THAT(user.clicks("read_input"), HasSubstr("› rank 3"));
  user.clicks("Quit");
  EXPECT_EQ(user.request.kind, Request::Kind::quit);
}

TEST(Screen, AsksToSaveInTheChosenFormat) {
  User user{hung_job(2, 2, 3)};
  user.types(U"s\t\t\t\t\n");
  EXPECT_EQ(user.request.kind, Request::Kind::save);
  EXPECT_THAT(user.request.path, testing::MatchesRegex("wireup-4711-[0-9]{6}.html"));
}

TEST(Screen, SurvivesAProcessThatIsItsOwnAncestor) {
  Capture job = hung_job(1, 2, 1);
  job.processes[1].parent = job.processes[2].pid;
  EXPECT_THAT(User{job}.types(U"2"), AllOf(HasSubstr("rank 0 "), HasSubstr("─ rank 1 ")));
}

TEST(Screen, FillsAnySizeExactlyAndPassesNoControlCharacterWhateverIsPressed) {
  const std::string hostile = "\x1b]0;x\a\x9b\n世界\xff";
  Capture job = hung_job(3, 20, 1);
  job.job.id = job.programs.rows[1].name = job.timeline[0].key = job.stacks.rows[1][1].function = hostile;
  job.output.push_back({hostile});
  std::u32string keys = U"12345\t\n\n\n\x1b\x1b *cgt/\\nN+-<>0?s";
  for (Key key = key::up; key <= key::click; ++key) keys += key;

  std::minstd_rand random{1};
  const auto below = [&](std::size_t limit) { return static_cast<int>(random() % limit); };
  for (const Capture& capture : {job, Capture{}}) {
    User user{capture};
    for (int step = 0; step < 600; ++step) {
      if (below(10) == 0)
        user.size = below(2) == 0 ? Size{below(30) + 1, below(9) + 1} : Size{below(150) + 50, below(50) + 1};
      if (below(100) == 0) user.gets(below(2) == 0 ? capture : hung_job(1, 2, 0));
      user.does({keys[below(keys.size())], below(user.size.width), below(user.size.height)});
      const Lines lines = user.lines();
      ASSERT_EQ(lines.size(), user.size.height);
      for (const Line& line : lines) {
        ASSERT_LE(line.width(), user.size.width) << line.text();
        ASSERT_EQ(printable(line.text()), line.text());
      }
    }
  }
}

}  // namespace
}  // namespace wireup::tui
