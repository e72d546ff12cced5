// The only file that includes CLI11, which is slow to compile.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cmath>

#include "base/text.h"
#include "cli/commands.h"
#include "model/host_list.h"

namespace wireup::cli {
namespace {

constexpr Seconds kRunStallTimeout = 60;
constexpr Seconds kWatchStallTimeout = 120;

CLI::Validator seconds(bool may_be_zero) {
  const auto check = [may_be_zero](const std::string& text) -> std::string {
    const auto value = parse_number<Seconds>(text);
    if (value && std::isfinite(*value) && (*value > 0 || (may_be_zero && *value == 0))) return "";
    return fmt::format("'{}' is not a number of seconds {}", text, may_be_zero ? "of 0 or more" : "above 0");
  };
  return {check, ""};
}

// Adds a subcommand and its options, most of which several subcommands share.
class Subcommand {
 public:
  Subcommand(CLI::App& program, Invocation& invocation, const std::string& name, int (*command)(const Options&),
             const std::string& purpose)
      : app_{*program.add_subcommand(name, purpose)}, options_{invocation.options} {
    app_.callback([&invocation, command] { invocation.command = command; });
    if (name == "list") return;  // It alone diagnoses nothing.
    app_.add_option("--messages", options_.message_files, "A site's own messages and advice, in TOML; repeatable")
        ->type_name("FILE")
        ->allow_extra_args(false);
  }

  CLI::App& app() { return app_; }

  Subcommand& seconds_option(const std::string& name, Seconds& value, const std::string& meaning,
                             bool may_be_zero = true) {
    app_.add_option(name, value, meaning)->type_name("SECONDS")->check(seconds(may_be_zero));
    return *this;
  }

  Subcommand& choice(const std::string& name, std::vector<std::string> choices, const std::string& meaning,
                     const std::function<void(const std::string&)>& take) {
    app_.add_option_function<std::string>(name, take, meaning)
        ->type_name(join(choices, "|"))
        ->check(CLI::IsMember(std::move(choices)).description(""));
    return *this;
  }

  Subcommand& flag(const std::string& name, bool& value, const std::string& meaning) {
    app_.add_flag(name, value, meaning);
    return *this;
  }

  Subcommand& words(const std::string& name, int least, int most, const std::string& meaning) {
    app_.add_option(name, options_.words, meaning)->type_name("")->expected(least, most)->required(least > 0);
    return *this;
  }

  Subcommand& word(const std::string& name, const std::string& meaning) {
    const auto take = [&options = options_](const std::string& text) { options.words.push_back(text); };
    app_.add_option_function<std::string>(name, take, meaning)->type_name("")->required();
    return *this;
  }

  Subcommand& job(const std::string& meaning) {
    app_.add_option("JOB", options_.job, meaning)->type_name("");
    const auto take_hosts = [&options = options_](const std::string& list) {
      auto hosts = expand_host_list(list);
      if (!hosts) throw CLI::ValidationError{"--hosts", hosts.error().message};
      options.hosts = std::move(*hosts);
    };
    app_.add_option_function<std::string>("--hosts", take_hosts, "The hosts, as a,b or n[01-16]")->type_name("LIST");
    return *this;
  }

  Subcommand& formats(std::vector<std::string> names = {names_of<Format>().begin(), names_of<Format>().end()}) {
    return choice("--format", std::move(names), "What goes to standard output (text)",
                  [&options = options_](const std::string& name) { options.format = *parse_name<Format>(name); });
  }

  Subcommand& files() {
    app_.add_option("-o,--output", options_.output_paths,
                    fmt::format("Also write FILE: {}; repeatable", join(file_endings(), ", ")))
        ->type_name("FILE")
        ->allow_extra_args(false);
    flag("--redact", options_.redact, "Replace hosts, users, addresses and paths; the way back is in FILE.map");
    const auto omit = [&options = options_](const std::vector<std::string>& names) {
      options.redact = true;
      for (const std::string& name : names) options.redaction.omitted.push_back(*parse_name<Omission>(name));
    };
    app_.add_option_function<std::vector<std::string>>(
            "--omit", omit, "Redact, and leave out the job's own output, its arguments, or both")
        ->type_name("output,arguments")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::IsMember(std::vector<std::string>{names_of<Omission>().begin(), names_of<Omission>().end()})
                    .description(""));
    const auto hide = [&options = options_](const std::vector<std::string>& hidden) {
      if (std::ranges::any_of(hidden, [](const std::string& word) { return trim(word).empty(); }))
        throw CLI::ValidationError{"--hide", "the word is empty"};
      options.redact = true;
      options.redaction.hidden_words = hidden;
    };
    app_.add_option_function<std::vector<std::string>>("--hide", hide,
                                                       "Redact, and hide WORD wherever it stands; repeatable")
        ->type_name("WORD")
        ->allow_extra_args(false);
    return *this;
  }

  Subcommand& statuses(const std::string& meanings) {
    app_.footer("Exit status: " + meanings + ".");
    return *this;
  }

  Subcommand& live() { return flag("--live", options_.live, "Open the terminal view; ? shows its keys"); }

  Subcommand& any_hang() {
    return flag("--any-hang", options_.any_hang, "A job that is held or deadlocked after start-up counts as stalled");
  }

  Subcommand& on_stall() {
    return choice("--on-stall", {"report", "kill"}, "After reporting a stall, go on waiting or end the job (report)",
                  [&options = options_](const std::string& name) { options.kill_on_stall = name == "kill"; });
  }

  Subcommand& launcher() {
    app_.add_option("--pid", options_.pid, "A launcher, never taken for a job id")
        ->type_name("[HOST:]PID")
        ->excludes("JOB");
    return *this;
  }

  Subcommand& no_stop() {
    app_.add_flag_callback(
        "--no-stop", [&options = options_] { options.attach.may_stop = false; }, "Never pause a thread");
    return *this;
  }

  Subcommand& routes() {
    app_.add_option("--rsh", options_.attach.rsh, "Start agents as COMMAND HOST AGENT..., or with HOST for {host}")
        ->type_name("COMMAND");
    app_.add_option("--fan-out", options_.attach.fan_out, "Beyond N hosts, agents log in to the others, N each (256)")
        ->type_name("N")
        ->check(CLI::Range(2, static_cast<int>(kMaxHosts)).description(""));
    return choice("--via", {"auto", "srun", "ssh", "local"}, "How agents start (auto)",
                  [&options = options_](const std::string& name) {
                    options.attach.via = parse_name<Via>(name).value_or(Via::automatic);
                  });
  }

  Subcommand& timeout() {
    return seconds_option("--timeout", options_.attach.timeout,
                          "The deadline for one round of asking hosts or the scheduler (30)", false);
  }

 private:
  CLI::App& app_;
  Options& options_;
};

void add_attach(CLI::App& program, Invocation& call) {
  Options& options = call.options;
  Subcommand command{program, call, "attach", attach, "Diagnose a live job"};
  command.job("A scheduler's job id, or a launcher's PID; by default your only job");
  command.launcher().formats().files().live().routes().timeout();
  command.app()
      .add_option("--samples", options.samples, "Samples to take; 1 never waits (2)")
      ->type_name("N")
      ->check(CLI::Range(1, 1000).description(""));
  command.seconds_option("--interval", options.interval, "The pause between samples (1)")
      .seconds_option("--stall-timeout", options.attach.stall_timeout,
                      "Start-up is stalled after this long without progress (5)")
      .seconds_option("--follow", options.follow, "Decode live traffic, and the culprit's system calls, for this long")
      .no_stop()
      .any_hang();
}

void add_run(CLI::App& program, Invocation& call) {
  Options& options = call.options;
  Subcommand command{program, call, "run", run,
                     "Run a launcher, record its start-up, and report if it stalls or fails"};
  command.words("COMMAND", 1, -1, "The launcher and its arguments, after --")
      .files()
      .routes()
      .seconds_option("--stall-timeout", options.attach.stall_timeout,
                      "Start-up is stalled after this long without progress (60)", false)
      .on_stall()
      .any_hang();
  command.statuses("the command's; 124 if the job was ended, 125 wrong call, 126 and 127 the command cannot be run");
  command.app().positionals_at_end();
}

void add_watch(CLI::App& program, Invocation& call) {
  Options& options = call.options;
  Subcommand command{program, call, "watch", watch, "Keep watch over a job, silent until it hangs"};
  command.job("A scheduler's job id, or a launcher's PID; by default the job that this runs in, or your only one")
      .launcher();
  command.app()
      .add_flag("--all", options.all, "Look once at every job that you may attach to, and print a line for each")
      ->excludes("JOB", "--pid", "--hosts");
  command.formats()
      .files()
      .routes()
      .timeout()
      .seconds_option("--stall-timeout", options.attach.stall_timeout,
                      "A job hangs after this long without progress (120)", false)
      .no_stop()
      .on_stall()
      .flag("--any-hang", options.any_hang, "Let --on-stall kill also end a job that is held after start-up");
  command.app()
      .add_option("--notify", options.notify, "Run COMMAND for each new verdict, with the report on its standard input")
      ->type_name("COMMAND");
  command.statuses("0 no hang, 1 a hang was reported, 2 wrong call");
}

void add_subcommands(CLI::App& program, Invocation& call) {
  add_attach(program, call);
  add_run(program, call);
  add_watch(program, call);
  Subcommand{program, call, "list", list, "List your jobs and launchers"}
      .flag("--all", call.options.all, "Every job that you may attach to: for root, everyone's")
      .formats({"text", "json"})
      .timeout()
      .statuses("0 listed, 2 wrong call, 3 nothing found and something could not be asked");
  Subcommand{program, call, "analyze", analyze, "Diagnose a saved capture or pasted logs, or convert a capture"}
      .words("FILE", 1, -1, "A capture, or logs; - is standard input")
      .formats()
      .files()
      .live()
      .any_hang();
  Subcommand{program, call, "diff", diff, "Show where a failing start-up departs from a working one"}
      .word("GOOD", "The run that works: a capture or a log")
      .word("BAD", "The run that does not")
      .formats({"text", "json"})
      .statuses("0 no difference, 1 a difference, 2 wrong call, 3 too little to compare");
  Subcommand{program, call, "probe", probe, "Check hosts for start-up hazards, and show how they differ"}
      .job("A job whose hosts to check; by default the allocation that this runs in, or this host")
      .flag("--connect", call.options.connect,
            "Also try connections between the hosts, with a small and a large payload")
      .formats()
      .files()
      .routes()
      .timeout()
      .statuses("0 no hazard, 1 a hazard, 2 wrong call, 3 no hazard and a host was not probed");
  Subcommand{program, call, "explain", explain, "Say what a cause or phase means, how to confirm it, and the fix"}
      .words("CAUSE", 0, -1, "A cause or a phase; with none, all are listed")
      .flag("--page", call.options.page, "Print all of them, as Markdown")
      .statuses("0 explained, 2 wrong call");
}

}  // namespace

std::variant<Invocation, int> parse_arguments(int count, const char* const* arguments) {
  CLI::App program{"Says why an MPI job hangs at start-up: the phase that stalled, who is to blame, and what to do.",
                   "wireup-trace"};
  program.set_version_flag("--version", "wireup-trace " WIREUP_VERSION);
  program.footer("Exit status: 0 started or starting, 1 stalled or failed, 2 wrong call, 3 unknown.");
  program.require_subcommand(0, 1);
  Invocation call;
  const std::string first = count > 1 ? arguments[1] : "";
  // To set up the other commands would be a fortieth of a quick attach.
  (first == "attach" ? add_attach : first == "run" ? add_run : add_subcommands)(program, call);

  const bool is_command = !program.get_subcommands([&](const CLI::App* app) { return app->check_name(first); }).empty();
  if (first == "run") call.options.attach.stall_timeout = kRunStallTimeout;
  if (first == "watch") call.options.attach.stall_timeout = kWatchStallTimeout;
  if (!first.empty() && !first.starts_with('-') && !is_command) {
    return refuse(error("'{}' is not a command; try `wireup-trace attach JOB`, or `wireup-trace --help`", first));
  }
  try {
    program.parse(count, arguments);
  } catch (const CLI::Success& request) {
    return program.exit(request);
  } catch (const CLI::ParseError& mistake) {
    return refuse(error("{}; see `wireup-trace {}--help`", mistake.what(), is_command ? first + " " : ""),
                  first == "run" ? exit_status::kRunFailed : exit_status::kWrongCall);
  }
  if (call.command != nullptr) return call;
  std::cerr << program.help();
  return exit_status::kWrongCall;
}

}  // namespace wireup::cli
