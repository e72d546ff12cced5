"""Jobs that start well and then hang, and healthy ones that look the same. The answers are model-labelled."""

from typing import Any

from .breakage import BY_SSH, DEAD_SCRATCH, HYDRA, NODES
from .recipe import Answer, Recipe, healthy
from .support_desk import HELPERS, IDLE_INPUT, as_user, nft

# Each holds an MPI of either family, and together they hold all.
SOME = ("mpich3 mpich5 ompi4", "mpich4 impi ompi5", "mvapich ompi4+pmix+sbatch mpich4+pmi2")
FIFO = {NODES: "mkfifo -m 666 /tmp/mesh"}

PYTHON = {
    "train.py": """#!/usr/bin/python3
import sys
from mpi4py import MPI
world = MPI.COMM_WORLD
if sys.argv[1] == "input":
    world.bcast(input() if world.rank == 0 else None)
if world.rank == 2:
    world.Barrier()
world.Allreduce(MPI.IN_PLACE, [bytearray(4), MPI.INT])
""",
    # Debian's mpi4py is for Open MPI only. The numbers are the handles of MPICH's binary interface.
    "bind.py": """#!/usr/bin/python3
import ctypes, sys
mpi, value = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL), ctypes.c_int()
mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(0x44000000, ctypes.byref(value))
if value.value == 0:
    open("/tmp/mesh").read()
mpi.MPI_Bcast(ctypes.byref(value), 1, 0x4c000405, 0, 0x44000000)
""",
}


def held(ranks: str, *says: str, cause: str = "rank-not-in-call") -> Answer:
    return Answer("running", cause, ranks, state="held", says=says)


def mismatch(ranks: str, *says: str) -> Answer:
    return Answer("running", "collective-mismatch", ranks, state="deadlocked", says=says)


def deadlock(ranks: str, *says: str) -> Answer:
    return Answer("running", "deadlock", ranks, state="deadlocked", says=says)


def stuck(name: str, title: str, answer: Answer, attach: str, way: str, **details: Any) -> Recipe:
    return Recipe(name, title, answer, attach, program=f"stuck {way}", awaits="started", delay=1, **details)


def python(name: str, title: str, answer: Answer, attach: str, command: str, **details: Any) -> Recipe:
    """The wrapper becomes the script, in place of the program."""
    return Recipe(name, title, answer, attach, files=PYTHON, each_rank=f"exec $SHARED/{command}", **details)


def busy(name: str, title: str, attach: str, way: str, says: str = "the job is moving", **details: Any) -> Recipe:
    return Recipe(name, title, healthy("started", says=(says,)), attach, program=f"busy {way}", awaits="started",
                  **details)


AFTER_START = [
    stuck("AS1", "rank 0 reads a standard input that nobody feeds",
          held("0", "standard input", "MPI_Bcast", "stuck.c:"), f"{BY_SSH} mpich4+pmi2", "input", around=IDLE_INPUT),
    Recipe("AS2", "so does rank 0 of a Fortran program", held("0", "standard input", "MPI_Bcast", "wave.f90:20"),
           "mpich4 ompi4", program="wave.f90", around=IDLE_INPUT, nodes=3),
    python("AS3", "so does rank 0 of a Python program", held("0", "standard input", "MPI_Bcast"), "ompi4",
           "train.py input", around=IDLE_INPUT),
    python("AS4", "a Python rank opens a FIFO that nobody feeds", held("0", "/tmp/mesh", "MPI_Bcast"),
           "mpich5 mvapich impi", "bind.py $PREFIX/lib/libmpi.so", setup=FIFO),
    stuck("AS5", "a rank opens a FIFO that nobody feeds", held("2", "/tmp/mesh", "MPI_Allreduce"), SOME[0],
          "file /tmp/mesh", setup=FIFO),
    stuck("AS6", "two ranks of a stripped program do", held("1 3", "/tmp/mesh"), SOME[1], "two_files /tmp/mesh",
          setup=FIFO, flags=("-O2", "-s")),
    stuck("AS7", "a rank joins a thread that does", held("1", "/tmp/mesh"), SOME[2], "file_in_thread /tmp/mesh",
          setup=FIFO),
    stuck("AS8", "a rank waits for a command that does", held("0", "cat /tmp/mesh"), SOME[0], "command /tmp/mesh",
          setup=FIFO),
    stuck("AS9", "a rank does so while the others are in MPI_Finalize", held("0", "/tmp/mesh", "MPI_Finalize"), SOME[1],
          "file_at_end /tmp/mesh", setup=FIFO),
    stuck("AS10", "a process outside the job holds a rank's lock", held("1", "/tmp/run.lock", "not part of the job"),
          SOME[2], "lock /tmp/run.lock", setup={"node1": as_user("flock /tmp/run.lock sleep 280")}),
    stuck("AS11", "a rank takes a lock into a barrier", held("1", "/tmp/run.lock", "rank 0 holds the lock"), SOME[0],
          "lock_across_barrier /tmp/run.lock"),
    stuck("AS12", "a server does not answer a rank", held("3", "10.77.0.254:27000"), SOME[1], "server 10.77.0.254",
          files=HELPERS, setup={"login": as_user("$SHARED/serve 27000")}),
    stuck("AS13", "a rank waits on a semaphore", held("2", "sem.tables"), SOME[2], "semaphore"),
    stuck("AS14", "a rank reads from a dead file system", held("2", "/tmp/scratch", cause="blocked-io"), SOME[0],
          "file /tmp/scratch/mesh", setup={"node2": DEAD_SCRATCH}),
    stuck("AS15", "a rank is stopped", held("3", "kill -CONT", cause="process-stopped"), BY_SSH, "stop"),
    stuck("AS16", "a rank has left without a word", held("3", "has ended"), "mpich3+pmi2 mpich5+pmi2", "leave"),
    stuck("AS17", "one rank is in MPI_Barrier, and five in MPI_Allreduce",
          mismatch("4", "MPI_Barrier", "MPI_Allreduce", "sync_restart"), f"{BY_SSH} ompi4+pmix", "barrier", nodes=3),
    Recipe("AS18", "the same in Fortran", mismatch("1", "MPI_Barrier", "MPI_Allreduce", "wave.f90:10"), "mpich4 ompi4",
           program="wave.f90 branch"),
    python("AS19", "the same in Python", mismatch("2", "MPI_Barrier", "MPI_Allreduce"), "ompi4", "train.py branch"),
    stuck("AS20", "one rank makes a broadcast that the others skip", mismatch("1", "MPI_Bcast"), SOME[1], "broadcast",
          flags=("-O2",)),
    stuck("AS21", "one rank goes straight to MPI_Finalize", mismatch("2", "MPI_Finalize"), SOME[0], "early_end"),
    stuck("AS22", "one rank skips MPI_Comm_split", mismatch("0", "MPI_Comm_split"), SOME[2], "split"),
    stuck("AS23", "one rank's loop has a step more", mismatch("1", "MPI_Finalize"), SOME[1], "extra_step",
          known_misses="impi ompi5"),
    stuck("AS24", "a ring of large MPI_Send", deadlock("", "MPI_Send", "send_to"), f"{HYDRA} ompi4 ompi5 ompi4+sbatch",
          "send_ring"),
    stuck("AS25", "the same in threads", deadlock("", "MPI_Send"), SOME[0], "ring_in_thread"),
    stuck("AS26", "a ring of MPI_Ssend on one host", deadlock("", "MPI_Ssend"), BY_SSH, "synchronous_ring",
          nodes=1),
    stuck("AS27", "pairs of ranks both receive first", deadlock("", "MPI_Recv"), SOME[2], "receive_first"),
    stuck("AS28", "a send and its receive differ in tag", deadlock("0 3", "MPI_Ssend", "MPI_Recv"), SOME[1],
          "wrong_tag"),
    stuck("AS29", "ranks wait for halos that nobody sends", deadlock("", "MPI_Waitall"), SOME[0], "halo"),
    stuck("AS30", "rank 0 probes for a message that never comes", deadlock("0", "MPI_Probe"), SOME[2], "probe"),
    busy("AS31", "a tight loop of MPI_Allreduce on one host", BY_SSH, "allreduce", nodes=1),
    busy("AS32", "a tight loop of MPI_Barrier between hosts", SOME[1], "barrier", per_node=1),
    busy("AS33", "two ranks talk while the others stay in a barrier", SOME[0], "pair"),
    busy("AS34", "rank 0 works alone", SOME[2], "alone"),
    busy("AS35", "a thread works while every main thread is in MPI", "mpich4 ompi4", "worker_thread"),
    busy("AS36", "ranks work in a reduction of their own", "mpich5 ompi5", "own_reduction"),
    busy("AS37", "rank 0 waits for a command that sleeps", "mpich4 ompi4", "command", says="no proof of a hang"),
    busy("AS38", "rank 0 sleeps, and Open MPI has warned of a host that rejects connections", "ompi4", "nap",
         says="no proof of a hang", nodes=3,
         setup={"node3": nft("input", "iifname eth0 tcp flags syn / syn,ack tcp dport != 22 reject")}),
]
