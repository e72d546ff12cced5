"""PyTorch jobs, broken and healthy. The answers are model-labelled; ../pytorch.py says what the launches are."""

from typing import Any

from .. import Lab
from .after_start import held
from .breakage import NODES, OWN_NAME_IS_LOOPBACK, drop_from
from .recipe import Answer, Recipe, healthy
from .support_desk import nft

STATIC = "torch1+static torch2+static"
C10D = "torch1+c10d torch2+c10d"
TORCHRUN = f"{STATIC} {C10D}"
MPI_WORDS = ("MPI_Init", "MPI library", "MPI call")
FIFO = {NODES: "mkfifo -m 666 /tmp/data.fifo"}
STALE_LOCK = {"stale_lock.py": "import time\nwhile True:\n    time.sleep(0.1)\n"}
PLUGINS = {f"plugin{number}.py": "import time\ntime.sleep(0.25)\n" for number in range(400)}
# It takes calls and never answers.
SQUATTER = """setsid -f python3 -c 'import socket, time
server = socket.create_server(("", 29500))
time.sleep(300)' &>/dev/null"""
# Each host has the second network, and what is sent there gets lost.
DEAD_NETWORK = """n=$(hostname | tr -d node); ip link add ib0 up type veth peer name ib1; ip link set ib1 up
    ip addr add 10.77.9.$n/24 dev ib0; ip neigh add 10.77.9.$((3 - n)) lladdr 02:00:00:00:00:09 dev ib0"""


def stop_worker_on_node2(lab: Lab) -> None:
    worker = max((process for process in lab.processes() if process.host == "node2"), key=lambda process: process.pid)
    lab.root("node2", f"kill -STOP {worker.pid}")


def stalls(phase: str, cause: str, *says: str, ranks: str | None = None, hosts: str | None = None) -> Answer:
    return Answer(phase, cause, ranks, hosts, state="stalled", says=says, never_says=MPI_WORDS)


def job(number: int, title: str, answer: Answer, attach: str, fault: str = "", per_node: int = 1,
        **details: Any) -> Recipe:
    return Recipe(f"PT{number}", title, answer, attach, program=f"trainer.py {fault}", per_node=per_node, **details)


PYTORCH = [
    job(1, "--nnodes is more than the job has", stalls("rendezvous", "node-missing", "--nnodes"),
        f"{TORCHRUN} torch2+c10d+ssh", each_rank="NODES=3"),
    job(2, "one node's script ends before torchrun", stalls("rendezvous", "node-missing", hosts="node2"),
        TORCHRUN, each_rank='[ $TASK = 0 ] || exit 0'),
    job(3, "one node's script is blocked before torchrun",
        stalls("rendezvous", "node-missing", "/tmp/data.fifo", hosts="node2"),
        "torch1+static torch2+c10d", each_rank='[ $TASK = 0 ] || cat /tmp/data.fifo', setup=FIFO),
    job(4, "the master address is another host's", stalls("rendezvous", "wrong-master-address", "node3"),
        f"{TORCHRUN} torch2+environ", each_rank="HEAD=node3", spare_nodes=1),
    job(5, "the master address is localhost", stalls("rendezvous", "wrong-master-address", "localhost", hosts="node2"),
        "torch1+static torch2+c10d torch1+args", each_rank="HEAD=localhost"),
    job(6, "the store's port is dropped", stalls("rendezvous", "firewall", "29500"),
        f"{TORCHRUN} torch2+args torch1+static+ssh",
        setup={"node1": nft("input", "ip saddr 10.77.0.2 tcp dport 29500 drop")}),
    job(7, "the store's port is rejected", stalls("rendezvous", "firewall", "29500"), STATIC,
        setup={"node1": nft("input", "ip saddr 10.77.0.2 tcp dport 29500 reject with tcp reset")}),
    job(8, "another program has the store's port", stalls("rendezvous", "port-in-use", "29500", hosts="node1"),
        f"{TORCHRUN} torch2+shell", setup={"node1": SQUATTER}),
    job(9, "the world size is more than the tasks", stalls("rendezvous", "world-size-mismatch", "world size of 3"),
        "torch1+shell torch2+environ torch1+args torch2+args+mpirun", each_rank="SIZE=3"),
    job(10, "the nodes differ about --nnodes", stalls("rendezvous", "world-size-mismatch", "--nnodes"),
        STATIC, each_rank="NODES=$((3 - TASK))"),
    job(11, "every node has node rank 0", stalls("rendezvous", "world-size-mismatch", "--node_rank"), STATIC,
        options="--node_rank=0"),
    job(12, "each node has a rendezvous id of its own", stalls("rendezvous", "bad-setting", "--rdzv_id"), C10D,
        each_rank="ID=job$TASK"),
    job(13, "each node's name maps to loopback there", stalls("connect", "loopback-address", "GLOO_SOCKET_IFNAME=eth0"),
        TORCHRUN, setup={NODES: OWN_NAME_IS_LOOPBACK}, known_misses="torch2+c10d"),
    job(14, "GLOO_SOCKET_IFNAME names a network that leads nowhere",
        stalls("connect", "wrong-interface", "GLOO_SOCKET_IFNAME=eth0"), TORCHRUN, setup={NODES: DEAD_NETWORK},
        env={"GLOO_SOCKET_IFNAME": "ib0"}),
    job(15, "the same, and the dialler gives up", stalls("connect", "wrong-interface", "GLOO_SOCKET_IFNAME=eth0"),
        STATIC, setup={NODES: f"{DEAD_NETWORK}; ip neigh flush dev ib0 nud all"}, env={"GLOO_SOCKET_IFNAME": "ib0"},
        awaits="failed (exitcode: 1)", delay=5),
    job(16, "Gloo's ports are dropped", stalls("connect", "firewall"), "torch1+static+ssh torch2+static+ssh",
        setup={"node1": drop_from("10.77.0.2").replace("22,", "22, 29500,"),
               "node2": drop_from("10.77.0.1").replace("22,", "22, 29500,")}),
    job(17, "a worker waits in an import", stalls("before-init", "rank-not-in-init", "stale_lock.py:3", ranks="1"),
        f"{TORCHRUN} torch1+environ torch2+static+ssh", "import 1", files=STALE_LOCK),
    job(18, "a worker waits for its data", stalls("before-init", "rank-not-in-init", "trainer.py:17", ranks="2"),
        "torch1+c10d torch2+static+mpirun torch2+spawn", "data 2", setup=FIFO, per_node=2),
    job(19, "rank 0 waits for its data, and so opens no store",
        stalls("before-init", "rank-not-in-init", "trainer.py:17", ranks="0"), "torch1+args torch2+shell", "data 0",
        setup=FIFO),
    job(20, "a worker ends, and its agent lives on",
        stalls("before-init", "rank-exited-early", ranks="1", hosts="node2"),
        TORCHRUN, "exit 1"),
    job(21, "a worker is stopped", held("1", cause="process-stopped"), "torch2+static", awaits="rank 1 trains",
        meanwhile=stop_worker_on_node2),
    job(22, "a rank skips a collective", held("1", "all_reduce", "trainer.py:17"), f"{TORCHRUN} torch2+args", "skip 1",
        setup=FIFO, awaits="rank 1 trains", delay=1),
    job(23, "a rank makes another collective call",
        Answer("running", "collective-mismatch", state="deadlocked", says=("barrier", "all_reduce")), STATIC,
        "other-call 1", awaits="rank 1 trains", delay=1),
    job(24, "an MPI rank that has imported torch is late",
        Answer("before-init", "rank-not-in-init", "1", says=("MPI_Init",), never_says=("init_process_group",)),
        "torch1+args+mpirun", "mpi 1", setup=FIFO),
    job(25, "training, with data-loader workers", healthy("started", says=("2 ranks",)),
        f"{TORCHRUN} torch1+environ torch2+c10d+ssh torch2+spawn", "loaders", awaits="rank 1 trains"),
    job(26, "one rank imports slowly", healthy("starting"), "torch1+static torch2+c10d", "slow-imports 1",
        files=PLUGINS),
    job(27, "one rank works while the other waits", healthy("started"), "torch1+static", "checkpoint 1",
        awaits="rank 1 trains", delay=1),
    job(28, "elastic agents wait a while for more nodes", healthy("starting"), "torch2+c10d", each_rank="NODES=2:4"),
    job(29, "a worker crashes, and its agent ends", stalls("before-init", "rank-exited-early", ranks="1"),
        "torch1+c10d torch2+static", "crash 1", awaits="failed (exitcode: 1)", delay=5),
    job(30, "the script sets MASTER_ADDR to localhost under torchrun",
        stalls("rendezvous", "wrong-master-address", "MASTER_ADDR", hosts="node2"), STATIC, "localhost"),
    job(31, "two tasks have one rank", stalls("rendezvous", "world-size-mismatch", "same rank"), "torch2+environ",
        each_rank="TASK=$((TASK > 0))", nodes=3),
]
