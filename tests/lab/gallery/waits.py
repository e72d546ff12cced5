"""Jobs as users have them, with threads, side connections and several steps, where a wait must be followed far."""

from dataclasses import replace

from .. import Lab
from .breakage import DEAD_SCRATCH, HYDRA_GIVES_UP
from .recipe import Answer, Differences, Recipe, healthy

LICENCE_SERVER = {"login": "setsid -f $SHARED/licence-server &>/dev/null; sleep 0.5"}
HELPERS = {
    "licence-server": """#!/usr/bin/python3
import socket, time
with socket.create_server(("10.77.0.254", 27000)):
    time.sleep(300)
""",
    "post-process": """#!/usr/bin/python3
import socket
socket.create_connection(("login", 27000)).recv(1)
""",
    "take-all-ports": """#!/usr/bin/python3
import socket, time
taken = [socket.create_server(("10.77.0.2", port)) for port in range(40000, 40200)]
time.sleep(300)
""",
    "leave-semaphore-taken": """#!/usr/bin/python3
import ctypes, os
os.umask(0)
ctypes.CDLL(None).sem_open(b"/tables", os.O_CREAT, 0o666, 0)
""",
}
INPUT_CHAIN = "add table ip lab; add chain ip lab in { type filter hook input priority 0; }; add rule ip lab in"


def check_scratch_in_prolog(lab: Lab) -> None:
    for host in lab.hosts:
        lab.root(host, r"""printf '#!/bin/sh\n/bin/df /tmp/scratch/\nexit 0\n' >/etc/slurm/prolog
            chmod +x /etc/slurm/prolog; echo Prolog=/etc/slurm/prolog >>/etc/slurm/lab.conf""")


WAITS = [replace(recipe, files=HELPERS, nodes=3, per_node=3) for recipe in [
    Recipe("W1", "a step waits for a mute licence server, beside one that runs",
           Answer("before-init", "rank-not-in-init", says=("27000",)), "mpich4+pmi2+sbatch", program="solver",
           setup=LICENCE_SERVER, awaits="step 1",
           batch="""srun --exact --mpi=pmi2 --ntasks=6 --ntasks-per-node=2 $PROGRAM &
                    srun --exact --mpi=pmix --ntasks=3 --ntasks-per-node=1 ./post-process; wait"""),
    Recipe("W2", "a Fortran rank waits for a mute licence server in a stripped library",
           Answer("before-init", "rank-not-in-init", "0", "node1", says=("login (10.77.0.254:27000)",)), "mpich4 ompi4",
           program="licensed.f90", flags=("-O2",), linked_with=("liblicence",), setup=LICENCE_SERVER),
    Recipe("W3", "nobody reads the launcher's output", Answer(None, "output-blocked", "", "login", says=("pipe",)),
           "mpich4", program="solver banner", around='"$@" | tee run.log | sleep infinity'),
    Recipe("W4", "a node has no free port", Answer("proxy-callback", "ports-exhausted", "", "node2"), "mpich4",
           program="solver", setup={"node2": """echo 40000 40199 >/proc/sys/net/ipv4/ip_local_port_range
                                                setsid -f $SHARED/take-all-ports &>/dev/null; sleep 0.5"""},
           on_debian13=HYDRA_GIVES_UP),
    Recipe("W5", "Slurm's Prolog hangs on a node", Answer("launch", "prolog-blocked", "", "node3"), "ompi4+pmix",
           program="solver", prepare=check_scratch_in_prolog, setup={"node3": DEAD_SCRATCH}, delay=8),
    Recipe("W6", "rank 0 reads a large mesh before MPI_Init", healthy("starting"), "mpich4+pmi2 ompi4",
           program="solver mesh", setup={"login": "truncate -s 100M $SHARED/mesh.bin"}, delay=6),
    Recipe("W7", "two nodes reject connections, and the output goes to a pipe",
           Answer("connect", "firewall", "", "node2 node3", among_others=True), "ompi4", program="solver",
           around='"$@" 2>&1 | cat', on_debian13=Differences(ends="ompi4", known_misses="ompi4"),
           setup={"node2 node3": f"""nft '{INPUT_CHAIN} iifname eth0 tcp flags syn / syn,ack tcp dport != 22 \\
                                          reject with icmp type admin-prohibited'"""}),
    Recipe("W8", "a stale route leads through a host that does not forward",
           Answer("connect", "bad-route", "", "node3"), "mpich4 ompi4", program="solver", delay=6,
           setup={"login": "echo 0 >/proc/sys/net/ipv4/ip_forward", "node3": "ip route add 10.77.0.1 via 10.77.0.254"}),
    Recipe("W9", "threads wait for a semaphore that a killed run left taken",
           Answer("before-init", "rank-not-in-init", "0 1 2", "node1", says=("the semaphore /dev/shm/sem.tables",)),
           "ompi4+pmix mpich4", program="solver tables", setup={"node1": "$SHARED/leave-semaphore-taken"}),
    Recipe("W10", "threads keep dialling a dropped port on a host of the job", healthy("started"), "ompi4 mpich4",
           program="solver telemetry", awaits="step 2", setup={"node3": f"nft '{INPUT_CHAIN} tcp dport 8086 drop'"}),
]]
