"""Real jobs with planted secrets and known names."""

import re
import shutil

import pytest

ENDINGS = ("txt", "json", "md", "html", "perfetto.json", "folded", "dot")
SECRET = "xyzzy4plugh"
NAMES = re.compile(r"node[12\[]|\blogin\b(?![- ]s)|mpiuser|10\.77\.\d|wireup-lab|input\.fifo|4d0a0[12]00")
LAUNCHES = {
    "mpich4": ["-verbose", "-genv", "planted", f"{SECRET}2 {SECRET}3"],
    "ompi4": ["-x", "API_TOKEN", "-x", f"planted={SECRET}2 {SECRET}3", "--mca", "plm_base_verbose", "5"],
    "mpich4+pmi2": [f"--export=ALL,planted={SECRET}2 {SECRET}3", "-vv"],
}
ENVIRONMENT = {"SITE_SETTING": f"{SECRET}0 {SECRET}1", "API_TOKEN": f"{SECRET}9"}


def outputs(stem):
    return [word for ending in ENDINGS for word in ("-o", f"{stem}.{ending}")]


def check_exports(lab, stem, redacted):
    for ending in ENDINGS:
        path = lab.home / f"{stem}.{ending}"
        assert path.stat().st_mode & 0o077 == 0
        assert SECRET not in path.read_text(), path
        assert not redacted or NAMES.findall(path.read_text()) == [], path


def check_same_verdict(lab, plain, redacted):
    way_back = dict(line.split("\t") for line in (lab.home / f"{redacted}.json.map").read_text().splitlines())
    before, after = (lab.trace("analyze", f"{stem}.json", "--format", "json").verdict for stem in (plain, redacted))
    for field in ("state", "phase", "cause", "confidence", "ranks"):
        assert after[field] == before[field]
    assert [way_back[host] for host in after["hosts"]] == before["hosts"]


@pytest.mark.parametrize("how", ["mpich4", "ompi4", pytest.param("mpich4+pmi2", marks=pytest.mark.long)])
def test_nothing_private_leaves_an_attached_job_or_its_log(lab, how):
    talker = lab.script("talker", 'echo "logging in with $API_TOKEN"; exec "$@"')
    job = lab.launch(how, "allreduce", "fifo", 3, options=LAUNCHES[how], wrapper=[talker], env=ENVIRONMENT)
    lab.settle(ranks=4)
    assert lab.attach(job, *outputs("plain")).verdict["hosts"] == ["node2"]
    assert SECRET in job.output() and "logging in with <hidden>" in (lab.home / "plain.json").read_text()
    check_exports(lab, "plain", redacted=False)

    shown = lab.trace("analyze", "plain.json", "--redact", *outputs("redacted"))
    assert NAMES.findall(shown.stdout) == []
    check_exports(lab, "redacted", redacted=True)
    check_same_verdict(lab, "plain", "redacted")

    # A log cannot tell a bare password from any other word, so the program's own line is left out of this one.
    lines = [f"$ {job.command}", *(line for line in job.output().splitlines() if "logging in" not in line)]
    (lab.home / "pasted.log").write_text("\n".join(lines))
    for stem, options in (("log", []), ("redacted-log", ["--redact"])):
        lab.trace("analyze", "pasted.log", *options, *outputs(stem))
        check_exports(lab, stem, redacted=bool(options))


@pytest.mark.parametrize("how", ["mpich4", pytest.param("ompi4", marks=pytest.mark.long)])
def test_nothing_private_leaves_a_recorded_job(lab, how):
    run = [lab.product, "run", "--redact", *outputs("run"), "--stall-timeout", "5", "--on-stall", "kill", "--"]
    job = lab.launch(how, "allreduce", "fifo", 3, options=LAUNCHES[how], prefix=run, env=ENVIRONMENT)
    assert job.wait(90) == 124
    check_exports(lab, "run", redacted=True)
    assert lab.trace("analyze", "run.json", "--format", "json").verdict["ranks"] == [3]


def test_a_secret_is_hidden_in_the_path_that_a_rank_waits_on(lab):
    waiter = lab.script("waiter", 'mkfifo "in.$API_TOKEN" "$1"; exec cat "in.$API_TOKEN"')
    job = lab.start(["mpiexec.mpich", "-n", "1", waiter, f"https://a/b?sig={SECRET}5"], env=ENVIRONMENT)
    lab.settle(ranks=1)
    lab.attach(job, *outputs("plain"))
    assert "in.<hidden>" in (lab.home / "plain.json").read_text()
    check_exports(lab, "plain", redacted=False)


def test_the_jobs_own_words_can_be_left_out(lab):
    talker = lab.script("talker", 'echo "scanning Okonkwo"; exec "$@"')
    program = lab.home / "SmithScan"
    shutil.copy(lab.program("allreduce", "mpich4"), program)
    job = lab.launch("mpich4", str(program), "sleep", 3, "--patient=Lindqvist", wrapper=[talker])
    lab.settle(ranks=4)
    lab.attach(job, "--redact", *outputs("all"))
    verdict = lab.attach(job, "--omit", "output,arguments", "--hide", "smith", *outputs("bare")).verdict
    assert (verdict["cause"], verdict["ranks"]) == ("rank-not-in-init", [3])
    names = re.compile("Okonkwo|Lindqvist|Smith")
    assert len(set(names.findall((lab.home / "all.json").read_text()))) == 3
    for ending in ENDINGS:
        text = (lab.home / f"bare.{ending}").read_text()
        assert names.findall(text) == [], ending
        assert "redacted" in text or ending == "folded", ending
