"""The real program in a real terminal: on a hung job, and on the capture of one."""

import json
import os
import re
import signal
import subprocess

import pytest

from lab import ROOT, Lab, eventually
from lab.window import Window

STALLED = r"stalled\[rank-not-in-init\]"
VIEWS = {
    "1": (r"before-init +1 rank", r"barrier +3 ranks", r"node1 bb$", r"node2 bM$", r"^  what .*stuck", r"^  next ",
          r"^  3 ranks (──→|-->) barrier (··→|\.\.>) ! rank 3 on node2"),
    "2": (r"hydra_pmi_proxy +node2.*\n!.*rank 3 +node2 +\d+ before-init", r"rank 0 +node1 +\d+ barrier"),
    "c": (r"rank 3 on node2 .* culprit", r"#\d misbehave", r"PMI link +open"),
    "3": (r"4 ranks 0-3 .* main", r"1 rank 3 .* misbehave", r"3 ranks 0-2 .* PMPI_Init"),
    "4": (r"rank 0 node1 +o", r"ranks 0-2 in, rank 3 missing"),
    "5": (r"node1 +node2", r"addresses of eth0 +10.77.0.1/24 +10.77.0.2/24", r"shared memory"),
}


def visit_every_view(window):
    for key, patterns in VIEWS.items():
        window.type(key)
        window.shows(r"^job ", STALLED, r"\?Help qQuit", *patterns)


def assert_restored(window):
    assert [window.state(name) for name in ("alternate_on", "mouse_any_flag", "cursor_flag")] == ["0", "0", "1"]
    window.type("stty -a\n")
    window.shows(r" icanon .* echo ")


def agents(lab):
    return [process for process in lab.processes() if process.host != "login" and "wireup" in process.name]


def watch(lab, job, *options):
    window = Window(lab.home, lab.command([]))
    window.run(lab.product, "attach", "--live", "--stall-timeout", 1, "--interval", 0.3, *options, job.id)
    return window


def hang(lab, how="mpich4", fault="sleep"):
    job = lab.launch(how, "allreduce", fault, 3)
    lab.settle(ranks=4)
    return job


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("live") / "hang.json"
    with Lab() as lab:
        path.write_text(lab.attach(hang(lab)).stdout)
    return path


@pytest.fixture
def window(tmp_path):
    with Window(tmp_path) as opened:
        yield opened


def test_follows_a_hung_job_until_it_starts_and_ends(lab):
    lab.run(["mkfifo", "go"], check=True)
    gate = lab.script("gate", '[ "$PMI_RANK" != 3 ] || read -r _ <go; exec "$@"')
    job = lab.launch("mpich4", "after_init", "sleep", wrapper=[gate])
    lab.settle(ranks=4)
    with watch(lab, job) as window:
        window.shows(r"stalled\[", r"rank 3", r"sampled \d+ s ago")
        first_agents = {(agent.host, agent.pid) for agent in agents(lab)}
        window.type("4")
        window.shows("Still open", "rank 3 missing")
        lab.run("echo >go", check=True)
        window.shows(r"^ started ", "ranks 0-2 passed")
        window.type("1")
        window.shows(r"running +4 ranks", "node2 rr")
        assert {(agent.host, agent.pid) for agent in agents(lab)} == first_agents != set()
        lab.run(["kill", job.pid])
        window.shows("job ended")
        window.type("q")
        window.shows(r"^status \d")


def test_shows_every_view_of_a_hung_job_and_leaves_the_report(lab):
    with watch(lab, hang(lab), "--timeout", 5) as window:
        visit_every_view(window)
        window.type("p")
        window.shows("paused", "pResume")
        window.type("ps\x15now.json\n")
        window.shows("Saved now.json")
        assert json.loads((lab.home / "now.json").read_text())["verdict"]["ranks"] == [3]

        window.press("C-z")
        window.shows("Stopped")
        assert_restored(window)
        eventually(lambda: all(process.state != "t" for process in lab.processes()), "every thread to be released")
        window.type("fg; echo status $?\n")
        window.shows(STALLED, "qQuit")

        silent = next(agent for agent in agents(lab) if agent.host == "node1")
        lab.run(["kill", "-STOP", silent.pid], "node1", check=True)
        window.type("2")
        window.shows(r"no answer +node1", r"rank 0 .* not seen")
        lab.run(["kill", "-CONT", silent.pid], "node1")
        window.shows(r"rank 0 .* barrier", STALLED)

        window.press("C-c")
        window.shows(r"^status 1$")
        assert re.search(STALLED + ": rank 3", window.text("-S", "-200"))
        assert_restored(window)
    eventually(lambda: not agents(lab), "the agents to end")


@pytest.mark.long
def test_keeps_one_slurm_step_for_all_samples(lab):
    job = hang(lab, "ompi4+pmix+sbatch")
    with watch(lab, job) as window:
        window.shows(STALLED)
        steps = lab.run(["squeue", "--steps", "--noheader", "--format=%i"]).stdout
        window.shows(r"≥ (1[5-9]|[2-5]\d) s")
        assert lab.run(["squeue", "--steps", "--noheader", "--format=%i"]).stdout == steps
        window.type("q")
        window.shows(r"^status 1$")
    eventually(lambda: not agents(lab), "the agents to end")


@pytest.mark.long
def test_goes_on_after_a_suspension_that_outlasts_the_agents(lab):
    with watch(lab, hang(lab, fault="late")) as window:
        window.shows(STALLED)
        window.press("C-z")
        eventually(lambda: not agents(lab), "the agents' lease to run out")
        window.type("fg\n")
        eventually(lambda: len(agents(lab)) == 2, "new agents")
        window.shows(STALLED, r"sampled 0 s ago", r"barrier +3 ranks .*≥ (1[5-9]|[2-5]\d) s")


@pytest.mark.long
@pytest.mark.parametrize("ending", ["hang-up", "crash"])
def test_ends_the_agents_however_it_ends(lab, ending):
    job = hang(lab)
    with watch(lab, job, "-o", "last.json") as window:
        window.shows(STALLED)
        if ending == "crash":
            view = min((p for p in lab.processes() if p.host == "login" and "wireup" in p.name), key=lambda p: p.pid)
            lab.run(["kill", "-SEGV", view.pid], check=True)
            window.shows("status 139")
    eventually(lambda: not any("wireup" in process.name for process in lab.processes()), "the agents to end")
    assert job.running
    assert (lab.home / "last.json").exists() == (ending == "hang-up")


def test_shows_every_view_of_a_capture_at_any_size(window, product, saved):
    window.resize(200, 50)
    window.run(product, "analyze", "--live", saved)
    visit_every_view(window)
    window.type("2")
    window.shows(r"│ +#\d misbehave")
    window.resize(20, 5)
    window.shows(r"\Ajob .* file\n stalled.*\n.*\n.*rank 3.*\n.*qQuit\n\Z")
    window.resize(80, 24)
    visit_every_view(window)
    window.type("q")
    window.shows(r"^status 1$")
    assert_restored(window)


def test_shows_the_advice_and_the_file_at_80_by_24_and_comes_back_from_the_culprit(window, product, tmp_path):
    capture = (ROOT / "tests/exporters/saved/version-1.json").read_text()
    (tmp_path / "fifo.json").write_text(capture.replace("/tmp/path1.fifo", "/lustre/scratch/project-0042/mesh.fifo"))
    window.run(product, "analyze", "--live", "fifo.json")
    window.shows(r"──→ the FIFO /lustre/scratch/project-0042/mesh.fifo", r"or\s+use\s+a\s+regular\s+file")
    window.type("2")
    window.shows(r'^!.*rank 3 .*open\("…/mesh.fifo"\)')
    window.press("Enter")
    window.shows("› rank 3")
    window.type("3")
    stacks = window.shows("OUTERMOST")
    window.type("c")
    window.shows("› rank 3", "culprit")
    window.press("Escape")
    assert window.shows("OUTERMOST") == stacks


def test_searches_filters_and_saves_with_function_keys_and_the_mouse(window, product, saved, tmp_path):
    window.run("env", "TERM=screen", product, "analyze", "--live", saved)
    window.shows("qQuit")
    window.press("F4", *"node1", "Enter")
    assert "rank 2" not in window.shows("filter: node1", "─ rank 1", "Clear")
    window.press("Escape")
    row = next(y for y, line in enumerate(window.shows("─ rank 2").splitlines(), 1) if "Stacks" in line)
    window.type("\x1b[M" + "".join(chr(32 + number) for number in (0, 33, row)))  # a click, as that terminal sends it
    window.shows("OUTERMOST")
    window.press("F3", *"misbe", "Enter", "Enter")
    window.shows("› rank 3")
    window.press("F2", "C-u", *"a.json", "Tab", "Enter")
    window.shows("Saved a.html")
    assert "rank-not-in-init" in (tmp_path / "a.html").read_text()
    window.press("F2", "C-u", *"a.html", "Tab", "Enter")
    window.shows("Saved a.wireup")
    assert subprocess.run([product, "analyze", tmp_path / "a.wireup"], capture_output=True, timeout=60).returncode == 1
    window.type("s\x15absent/a.txt\n")
    window.shows("absent/a.txt.*No such file")
    window.press("F1")
    window.shows("go to the culprit")


@pytest.mark.parametrize("setting", ["TERM=vt100 LC_ALL=C", "TERM=xterm-256color NO_COLOR=1 LC_ALL=C"])
def test_needs_no_colour_and_no_utf8(window, product, saved, setting):
    window.run("env", *setting.split(), product, "analyze", "--live", saved)
    for key, patterns in VIEWS.items():
        window.type(key)
        assert window.shows(*patterns).isascii()
        assert not re.search(r"\x1b\[(\d+;)*[34][0-8][;m]", window.text("-e"))


def test_shows_a_jobs_escape_sequences_as_text(window, product, saved, tmp_path):
    hostile = json.dumps("\x1b]2;taken\x07")[1:-1]
    (tmp_path / "hostile.json").write_text(saved.read_text().replace('"misbehave"', f'"{hostile}"'))
    window.run("sh", "-c", f"{product} analyze --live - <hostile.json")
    window.shows("qQuit")
    window.type("3")
    window.shows(re.escape(r"\x1b]2;taken\x07"))
    window.type("q")
    window.shows(r"^status 1$")
    assert window.state("pane_title") != "taken"


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGABRT], ids=lambda ending: ending.name)
def test_gives_the_terminal_back_on_a_signal(window, product, saved, tmp_path, ending):
    window.run("sh", "-c", f"ulimit -c 0; echo $$ >pid; exec {product} analyze --live {saved}")
    window.shows("qQuit")
    os.kill(int((tmp_path / "pid").read_text()), ending)
    window.shows(r"status \d")
    assert_restored(window)


def test_refuses_in_one_sentence_without_a_terminal(window, product):
    refusal = subprocess.run([product, "attach", "--live", "4711"], capture_output=True, text=True)
    assert (refusal.returncode, refusal.stdout, refusal.stderr.count("\n")) == (2, "", 1)
    assert "--live needs a terminal" in refusal.stderr
    window.run("env", "TERM=dumb", product, "analyze", "--live", "any.json")
    window.shows("cannot draw on a terminal of type 'dumb'", "^status 2")
