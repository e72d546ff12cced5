"""What a reader finds in the text report and in a ticket."""

import json
import re


def test_the_two_lines_after_the_headline_are_the_plain_words(export, make_capture):
    text, saved = export(make_capture(4), "txt", "json")
    words = json.loads(saved.read_text())["verdict"]["plain_words"]
    after_headline = text.read_text().partition("\nstalled[")[2].partition("\n")[2]
    assert " ".join(after_headline.split()).startswith(f"what: {words['stuck']} {words['whose']} next: {words['next']}")
    assert "wireup-trace run" not in text.read_text()


def test_a_protocol_s_word_comes_after_its_meaning(export, make_capture):
    text = " ".join(export(make_capture(4), "txt").read_text().split())
    assert text.count("barrier_in") == len(re.findall(r"waiting for the other ranks(: | \()barrier_in", text)) > 2


def test_merged_stacks_keep_the_own_line_and_the_mpi_call(export, make_capture):
    def frames(prefix, module):
        return [{"function": f"{prefix}{depth}", "module": module} for depth in range(20)]

    capture = make_capture(4)
    capture["stacks"][1] = [*frames("inner", "libmpi.so.12"), {"function": "mpi_init_", "module": "libmpi_mpifh.so.40"},
                            {"function": "setup", "module": "app", "file": "setup.f90", "line": 7},
                            *frames("outer", "app"), {"function": "main", "module": "app"}]
    capture["stacks"][0] = [{"module": "libc.so.6", "offset": 0x9a5ae}, {"function": "main", "module": "app"}]
    stacks = " ".join(export(capture, "txt").read_text().partition("merged stacks")[2].split())
    assert "... > setup (setup.f90:7) > mpi_init_ > ..." in stacks
    assert "> (C library)" in stacks and "libc.so.6+" not in stacks


def test_a_ticket_has_the_date_and_does_not_compare_what_was_not_seen(export, make_capture):
    capture = make_capture(6)
    capture["started_at"] = "2026-03-02T09:14:07Z"
    capture["hosts"][1]["cpu"] = {"model": "Z80"}
    ticket = export(capture, "md").read_text()
    assert "started 2026-03-02 09:14:07 UTC, last seen 2026-03-02 09:14:27 UTC" in ticket
    assert "Slurm, version not collected" in ticket
    row = next(line for line in ticket.splitlines() if "Z80" in line)
    assert row.endswith("| not seen |") and "differs" not in row


def test_a_ticket_has_the_scheduler_s_version_and_the_script_s_launch_lines(slurm_lab):
    lab = slurm_lab
    program = lab.program("allreduce", "mpich4")
    (lab.home / "job.sh").write_text(
        "#!/bin/sh\n#SBATCH --nodelist=node1,node2 --mail-user=ada@thesis.example.org\ntrue private-remark\n"
        f"API_TOKEN=t0ps3cretvalue srun --mpi=pmi2 -n2 \\\n  {program} sleep 1\n"
        "srun ./plot wing-design.dat /scratch/okonkwo/mesh\n")
    job = lab.submit(["sbatch", "--wait", "-N2", "-n2", "job.sh"])
    lab.settle(ranks=2)
    ticket = lab.attach(job, "--format", "markdown", "-o", "job.json").stdout
    version = lab.run(["scontrol", "--version"]).stdout.split()[1]
    assert f"| scheduler | `Slurm {version}` |" in ticket
    launch_lines = ticket.partition("### Launch lines")[2]
    assert f"srun --mpi=pmi2 -n2 {program} sleep 1\nsrun ./plot wing-design.dat" in launch_lines
    assert not re.search("t0ps3cretvalue|private-remark", ticket + (lab.home / "job.json").read_text())

    redacted = lab.trace("analyze", "job.json", "--redact", "--format", "markdown").stdout
    assert "#SBATCH --nodelist=host" in redacted and f"Slurm {version}" in redacted
    assert not re.search(r"node[12]|\bada\b|thesis|wing-design|okonkwo|mpiuser", redacted)
    assert "srun" not in "".join(lab.trace("analyze", "job.json", "--omit", "arguments", "--format", "json")
                                 .json["job"]["launch_lines"])


def test_run_in_a_batch_script_puts_that_script_into_its_ticket(slurm_lab):
    lab = slurm_lab
    lab.submit(["sbatch", "--wait", "--wrap", f"{lab.product} run -o ticket.md -- srun ./absent"]).wait()
    ticket = (lab.home / "ticket.md").read_text()
    assert "| scheduler | `Slurm " in ticket
    assert "run -o ticket.md -- srun ./absent" in ticket.partition("### Launch lines")[2]
