"""Short reports of each family, and those that look like a failed start-up and are none."""

from random import Random

import pytest

from .mangling import STAGES
from .reading import analyze, brief_of

OMPI_FAILS = "*** An error occurred in MPI_Init\n*** on a NULL communicator\n"
MPICH_FAILS = "Fatal error in MPI_Init: Other MPI error, error stack:\nMPIR_Init_thread(47).....:\n"
NO_DAEMONS = "ORTE was unable to reliably start one or more daemons.\n"
IMPROPER_EXIT = "mpirun has exited due to process rank 1 with PID 0 on\nnode n1 exiting improperly. There are three\n"
NO_DESCRIPTOR = "[mpiexec@head] HYDU_sock_write (utils/sock/sock.c:2): write error (Bad file descriptor)\n"
NO_NIC = "n1:rank0: PSM3 can't open nic unit: 0 (err=23)\n"
NODE_FAILS = "srun: error: Node failure on n7\n"
RANK_EXITS = "Process name: [[7,1],3]\nExit code: 1\n"
BUS_ERROR = "srun: error: n1: task 13: Bus error (core dumped)\n"
GREETINGS = "Process 0 of 2 is on n1\nProcess 1 of 2 is on n2\n"


def prrte(*lines, host="head", daemon=0):
    return "".join(f"[{host}:04711] [prterun-head-4711@0,{daemon}] {line}\n" for line in lines)


SENT_FOR = prrte("plm:base:setup_vm assigning new daemon [prterun-head-4711@0,1] to node n1",
                 "plm:base:setup_vm assigning new daemon [prterun-head-4711@0,2] to node n2",
                 "plm:ssh: final template argv:\n\t/usr/bin/ssh <template> prted",
                 "plm:base:prted_report_launch from daemon [prterun-head-4711@0,1] on node n1")
DIALS = prrte("prte_tcp_peer_try_connect: attempting to connect to proc [prterun-head-4711@0,0] on 192.0.2.1:4000 - 0 "
              "retries", host="n2", daemon=2)

REPORTS = [
    # ssh and Hydra
    ("debug1: Exit status 127\n" + NO_DAEMONS, "failed launch daemon-not-found"),
    ("kex_exchange_identification: read: Connection reset by peer\nConnection reset by 192.0.2.7 port 22\n",
     "failed launch no-sshd 192.0.2.7"),
    ("[proxy:0:1@n2] match_arg (utils/args/args.c:1): unrecognized argument gpus-per-proc\n",
     "failed proxy-callback version-mismatch n2"),
    ("^C[mpiexec@head] Sending Ctrl-C to processes as requested\n" + NO_DESCRIPTOR, "stalled launch undetermined"),
    (NO_DESCRIPTOR, "unknown"),
    ('[proxy:0:0@n1] HYDU_sock_connect (sock.c:1): unable to connect from "n1" to "n1" (No route to host)\n',
     "failed proxy-callback name-resolution n1"),
    ("[mpiexec@head] Launch arguments: /usr/bin/ssh -q -x n2 /i/hydra_bstrap_proxy --pgid 0 --proxy-id 0\n"
     "[mpiexec@head] check_exit_codes (a.c:1): unable to run bstrap_proxy on n2 (pid 7, exit code 65280)\n",
     "failed launch undetermined n2"),
    ("[head:mpirun_rsh][child_handler] Error in init phase, aborting! (1/2 mpispawn connections)\n",
     "failed launch undetermined"),
    # MPICH
    ("[unset]: Unable to get host entry for n1\n" + MPICH_FAILS + "MPIR_pmi_init(12)....: PMI_Init returned -1\n",
     "failed pmi-init name-resolution"),
    (MPICH_FAILS + "MPIU_SHMW_Seg_open(87).....: open failed\n", "failed shared-memory shm-unusable"),
    ("Fatal error in PMPI_Send: Unknown error class, error stack:\n"
     "MPID_nem_tcp_connpoll(18): Communication error with rank 1: Connection refused\n",
     "failed connect loopback-address"),
    (GREETINGS + "Fatal error in PMPI_Bcast: Unknown error, error stack:\n(unknown)(): connection failure\n",
     "failed connect undetermined"),
    ("Fatal error in PMPI_Send_init: Invalid rank, error stack:\n", "unknown"),
    # Open MPI
    (SENT_FOR, "stalled launch undetermined n2"),
    (SENT_FOR + DIALS, "stalled proxy-callback undetermined n2"),
    (SENT_FOR + prrte("daemon 2 failed with status 127"), "failed launch daemon-not-found n2"),
    (SENT_FOR + "Host key verification failed.\n", "failed launch ssh-auth n2"),
    (SENT_FOR + DIALS + prrte("complete_setup on job prterun-head-4711@1"), "unknown"),
    ("[head:00042] [[7,0],0] plm:rsh: final template argv:\n\t/usr/bin/ssh <template> orted\n",
     "stalled launch undetermined"),
    ("\tn2 - daemon did not report back when launched\n", "failed launch undetermined n2"),
    ('orted: Error: unknown option "--tree-spawn"\n' + NO_DAEMONS, "failed proxy-callback version-mismatch"),
    ("[n1:7] ptl_tool: problems getting address for index 0 (kernel index -1)\n"
     "The PMIx server's listener thread failed to start. We cannot\ncontinue.\n",
     "failed proxy-callback wrong-interface n1"),
    ("[n1:7] PMIX ERROR: PMIX TEMPORARILY UNAVAILABLE in file ptl_tcp.c at line 6\n"
     "[n1:7] OPAL ERROR: Unreachable in file pmix2x_client.c at line 1\n" + OMPI_FAILS, "failed pmi-init undetermined"),
    ("[n1:7] PMIX ERROR: OUT-OF-RESOURCE in file dstore_segment.c at line 2\n" + OMPI_FAILS,
     "failed launch tmpdir-unusable n1"),
    ("Sorry!  You were supposed to get help about:\n    opal_init:startup:internal-failure\n" + OMPI_FAILS,
     "failed pmi-init undetermined"),
    (IMPROPER_EXIT, "unknown"),
    (OMPI_FAILS + IMPROPER_EXIT, "failed before-init rank-exited-early 1 n1"),
    ("A system call failed during shared memory initialization that should\nnot have.\n\n  Local host:  n1\n"
     "  System call: unlink(2) /tmp/ompi.n1.5/vader_segment.n1.0\n", "unknown"),
    ('mpirun: Error: unknown option "-np"\n', "failed launch broken-installation"),
    # Slurm and Flux
    ("slurmstepd: error: mpi/pmi2: invalid pmi1 command received: 'init'\n", "stalled pmi-init pmi-mismatch"),
    ('slurmstepd: error: Unable to resolve "head1": Host name lookup failure\n', "unknown"),
    ("srun: error: timeout waiting for task launch, started 0 of 1 tasks\n", "failed launch undetermined"),
    ("srun: error: Task launch for StepId=7.0 failed on node n2: Invalid job credential\n",
     "failed launch scheduler-fault n2"),
    ("slurmstepd: error:  mpi/pmix_v4: pmixp_dconn_connect: n1 [0]: pmixp_dconn.h:2: Cannot establish direct "
     "connection to n1 (0)\n", "failed barrier undetermined n1"),
    ("srun: error: Task launch for StepId=7.0 failed on node n2: Socket timed out on send/recv operation\n",
     "failed launch node-unresponsive n2"),
    ("srun: error: Task launch for StepId=7.0 failed on node n2: Unable to layout tasks on given cpus\n",
     "failed launch cpu-binding n2"),
    ("srun: error: n2: task 0: Exited with exit code 1\nAn ORTE daemon has unexpectedly failed after launch and\n",
     "failed launch undetermined n2"),
    ("flux-job: task(s) exited with exit code 127\n", "failed exec exec-failed"),
    (NODE_FAILS, "unknown"),
    ("slurmstepd: error:  mpi/pmix_v5: pmixp_p2p_send: n1 [4]: pmixp_utils.c:4: send failed, rc=1001, exceeded the "
     "retry limit\n" + NODE_FAILS, "failed barrier node-unresponsive n7"),
    ("0.022s: job.exception type=alloc severity=0 unsatisfiable request\n", "failed allocation allocation-refused"),
    ("0.7s: job.exception type=exec severity=0 task 0: start failed: ./a: No such file or directory\n",
     "failed exec exec-failed"),
    # Fabrics
    (NO_NIC, "unknown"),
    (NO_NIC + "# OSU MPI Latency Test v7.1\n", "unknown"),
    ("n1.4711PSM2 can't open hfi unit: -1 (err=23)\n" + OMPI_FAILS, "failed fabric-init provider-unusable n1"),
    ("n1:pid7.a: Unable to create send CQ of size 5080 on mlx5_0: Cannot allocate memory\n",
     "stalled fabric-init memlock-limit"),
    ("[17.05] [n1:40:0] mm_posix.c:1 UCX  ERROR open(file_name=/proc/41/fd/20 flags=0x0) failed: Permission denied\n",
     "stalled shared-memory shm-unusable n1"),
    ("libfabric:7:core:core:fi_getinfo_():9<warn> fi_getinfo: provider usnic returned -38 (Function not implemented)\n",
     "unknown"),
    # The program
    ("RuntimeError: CUDA error: no CUDA-capable device is detected\n" + RANK_EXITS, "unknown"),
    ("CUDA Error (yaksuri_cuda_init_hook:hooks.c,1): no CUDA-capable device is detected\n" + RANK_EXITS,
     "failed hardware-discovery gpu-init"),
    ("ImportError: libmpi.so.40: cannot open shared object file: No such file\n", "failed exec exec-failed"),
    ("Program terminated with signal SIGSEGV, Segmentation fault.\n#0  0x7f01 in uct_iface_open () at md.c:2\n"
     "(gdb) where\n#0  0x7f01 in uct_iface_open () at md.c:2\n#1  0x7f02 in PMPI_Init () at init.c:6\n",
     "failed fabric-init undetermined"),
    ("==== backtrace (tid:   4711) ====\n 0  /l/libucs.so.0(+0x174b0) [0x2a]\n"
     " 1  /l/libuct.so.0(uct_iface_open+0x24) [0x2b]\n 2  /l/libmpi.so.40(MPI_Init+0x2) [0x2c]\n",
     "failed fabric-init provider-unusable"),
    ("==== backtrace ====\n 0 0x0000000000001fce uct_md_open()  /src/uct_md.c:48\n"
     " 1 0x0000000000002fce PMPI_Init()  ???:0\n", "failed fabric-init undetermined"),
    ("  * frame #0: 0x00007f01 libc.so.6`poll(nfds=4) at poll.c:29\n"
     "    frame #1: 0x00007f02 libpmix.so.2`PMIx_Init + 8\n"
     "    frame #2: 0x00007f03 libmpi.so.40`MPI_Init + 9\n", "stalled pmi-init undetermined"),
]


@pytest.mark.parametrize("text, verdict", REPORTS)
def test_gives_the_verdict(text, verdict):
    assert brief_of(text) == verdict


def test_each_mangling_gives_the_same_verdict():
    wrong = [(mangle.__name__, text) for text, verdict in REPORTS for stage in STAGES for mangle in stage
             if brief_of(mangle(text, Random(1))) != verdict]
    assert wrong == []


def test_an_exit_does_not_prove_an_earlier_complaint():
    complaint = "[17.05] [n1:40:0] ib_iface.c:1 UCX  ERROR ibv_create_cq(cqe=4096) failed: Cannot allocate memory\n"
    assert analyze(complaint + RANK_EXITS)["verdict"]["confidence"] == "medium"
    assert analyze(complaint + OMPI_FAILS)["verdict"]["confidence"] == "high"


def test_a_bus_error_alone_is_only_a_hint():
    verdict = analyze(BUS_ERROR)["verdict"]
    assert verdict["state"] == "unknown"
    assert ("note", "shm-unusable") in [(finding["role"], finding["cause"]) for finding in verdict["findings"]]


def test_a_bus_error_in_the_programs_own_code_is_not_blamed_on_start_up():
    stack = "Program terminated with signal SIGBUS, Bus error.\n#0  0x4001 in push () at a.c:3\n#1  0x4002 in main ()\n"
    assert analyze(BUS_ERROR + stack)["verdict"]["cause"] is None
