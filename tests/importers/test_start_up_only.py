"""Errors that show a failed start by who prints them or by what they name, and look-alikes that do not."""

import pytest

from .reading import analyze, brief_of

STACK = "Fatal error in MPI_Init: Other MPI error, error stack:\nMPID_Init(12)...:\n"
NO_ROOM_TO_REGISTER = "[17.5] [elm3:77:0] md.c:4 UCX  ERROR ibv_reg_mr(length=4096) failed: Cannot allocate memory\n"
STALE_PLUGIN = ("[elm3:77] mca_base_component_repository_open: unable to open mca_btl_old: libmpi.so.20: cannot open "
                "shared object file: No such file or directory (ignored)\n")


@pytest.mark.parametrize("text, brief", [
    ("sbatch: error: widget jobs must name a project\n", "failed allocation allocation-refused"),
    ("sbatch.bin: error: Invalid directive found in batch script: widget\n", "failed launch bad-launch-option"),
    ("srun: fatal: SLURM_WIDGETS is mutually exclusive with --gadgets\n", "failed launch bad-launch-option"),
    ("srun: fatal: Invalid user id: 4711\n", "failed allocation scheduler-fault"),
    ("srun: fatal: the widget is jammed\n", "failed launch undetermined"),
    ("srun: error: the widget is jammed\n", "unknown"),
    ("srun: error: --begin is ignored because nodes are already allocated.\n", "unknown"),
    ("ImportError: libopen-pal.so.99: cannot open shared object file\n", "failed exec exec-failed"),
    ("ImportError: libwidget.so.2: cannot open shared object file\n", "unknown"),
    (STALE_PLUGIN, "unknown"),
    ("sbatch: error: the project widget will be charged\nSubmitted batch job 4711\n", "unknown"),
    ("* hwloc has encountered what looks like an error from the operating system.\n", "unknown"),
    ("elm3.77hfi_wait_for_device: The /dev/hfi1_0 device failed to appear after 15.0 seconds\n", "unknown"),
    (NO_ROOM_TO_REGISTER, "unknown"),
    (NO_ROOM_TO_REGISTER + "*** An error occurred in MPI_Init\n", "failed fabric-init memlock-limit elm3"),
    ("KeyError: 'OMPI_COMM_WORLD_SIZE'\n", "failed pmi-init pmi-mismatch"),
    ("start.sh: 4: /usr/sbin/sshd: not found\n", "failed launch no-sshd"),
    ("Either request fewer slots for your application, or make more slots\n", "failed allocation no-slots"),
    ("mpirun was unable to start the specified application as it encountered an\nerror:\n\nError code: 63\n"
     "Error name: (null)\nNode: elm3\n", "failed exec fd-limit elm3"),
    (STACK + "MPIDI_OFI_mpi_init_hook(5):\nturn_crank(7)...: the crank is jammed\n",
     "failed fabric-init provider-unusable"),
    (STACK + "turn_crank(7)...: the crank is jammed\n", "failed undetermined"),
])
def test_gives_the_verdict(text, brief):
    assert brief_of(text) == brief


def test_the_end_of_a_help_text_adds_nothing_to_its_opening():
    opening = "There are not enough slots available in the system.\n"
    verdict = analyze(opening + "Either request fewer slots for your application\n")["verdict"]
    assert verdict == analyze(opening)["verdict"]


def test_tasks_that_slurm_cannot_lay_out_do_not_prove_a_wrong_request():
    text = "srun: error: Task launch for StepId=7.0 failed on node elm3: Unable to layout tasks on given cpus\n"
    assert analyze(text)["verdict"]["confidence"] == "medium"
