"""Faults and healthy look-alikes of the kinds that a support desk sees. The answers are model-labelled."""

from collections.abc import Callable
from typing import Any

from .. import Lab
from .breakage import DEAD_SCRATCH, HYDRA_GIVES_UP, MUTE_DNS
from .recipe import Answer, Differences, Recipe, healthy

NODES = "node1 node2 node3"
STRIPPED = ("-O2", "-s")

HELPERS = {
    "serve": '''#!/usr/bin/python3
"""Accepts connections on a port or a path, and never answers."""
import os, socket, sys
os.umask(0)
where = sys.argv[1]
family, address = (socket.AF_INET, ("", int(where))) if where.isdigit() else (socket.AF_UNIX, where)
server = socket.create_server(address, family=family)
server.settimeout(280)
clients = []
while True:
    clients.append(server.accept())
''',
    "edit-catalogue": '''#!/usr/bin/python3
import fcntl, time
with open("catalogue.db", "w") as catalogue:
    fcntl.lockf(catalogue, fcntl.LOCK_EX)
    time.sleep(280)
''',
    "read-slowly": '''#!/usr/bin/python3
"""Reads a file at the pace of a busy file server."""
import sys, time
with open(sys.argv[1], "rb", buffering=0) as source:
    while block := source.read(32768):
        if "copy" in sys.argv[2:]:
            sys.stdout.buffer.write(block)
        time.sleep(0.05)
''',
    "make-inputs": '''#!/usr/bin/python3
"""Waits for a talkative child without reading what it prints."""
import subprocess
subprocess.Popen(["seq", "-f", "warning: cell %g is dry", "100000"], stdout=subprocess.PIPE).wait()
''',
    "build-kernels": '''#!/usr/bin/python3
"""One process builds, and the others wait until its lock file is gone."""
import os, time
while os.path.exists("/tmp/kernels/build.lock"):
    time.sleep(0.1)
''',
}

LARGE_INPUT = {"login": "truncate -s 200M $SHARED/forcing.bin"}
IDLE_INPUT = 'sleep 280 | "$@"'
DEAD_GATEWAY = "ip neighbour add 10.77.0.253 lladdr 02:00:00:00:00:fd dev eth0"


def as_user(command: str) -> str:
    """Leaves a command of the job's user running, from before the job."""
    return f"""cd $SHARED; setsid -f setpriv --reuid=mpiuser --regid=mpiuser --clear-groups {command} &>/dev/null
        sleep 1"""


def nft(hook: str, rule: str, family: str = "ip") -> str:
    return f"""nft 'add table {family} site; add chain {family} site main {{ type filter hook {hook} priority 0; }}
        add rule {family} site main {rule}'"""


def slurm_setting(line: str) -> Callable[[Lab], None]:
    def prepare(lab: Lab) -> None:
        for host in lab.hosts:
            lab.root(host, f"echo {line} >>/etc/slurm/lab.conf")
    return prepare


def fill_shared_memory(lab: Lab) -> None:
    """Leaves 8 MiB, since the ranks' segments are sparse and still grow."""
    lab.root("node2", """mount -o remount,size=$(($(df --output=used /dev/shm | tail -1) + 264 * 1024))k /dev/shm
        fallocate -l 256M /dev/shm/checkpoint""")


def job(name: str, title: str, answer: Answer, attach: str = "", **details: Any) -> Recipe:
    defaults: dict[str, Any] = {"program": "ocean", "flags": ("-O2",), "nodes": 3,
                                "delay": 0 if "awaits" in details else 7}
    files = {**HELPERS, **details.pop("files", {})}
    return Recipe(name, title, answer, attach, files=files, **{**defaults, **details})


def host(phase: str | None, cause: str, name: str, *says: str) -> Answer:
    return Answer(phase, cause, "", name, says=says)


def late(ranks: str, hosts: str, *says: str, phase: str = "before-init") -> Answer:
    return Answer(phase, "rank-not-in-init", ranks, hosts, says=says)


def started(name: str, title: str, attach: str, **details: Any) -> Recipe:
    return job(name, title, healthy("started"), attach, **{"awaits": "step 2", **details})


def starting(name: str, title: str, attach: str, **details: Any) -> Recipe:
    return job(name, title, healthy("starting"), attach, stall_timeout=3, **details)


LAUNCH = [
    job("X1", "ssh asks a forwarded agent that no longer answers", host("launch", "ssh-auth", "login", "agent"),
        "ompi5", env={"SSH_AUTH_SOCK": "/tmp/agent.4711"}, setup={"login": as_user("./serve /tmp/agent.4711")}),
    job("X2", "a node's sshd takes connections and never greets", host("launch", "node-unresponsive", "node3"),
        "mvapich", per_node=3, setup={"node3": "kill -STOP $(</run/sshd.pid)"}),
    job("X3", "a reinstalled node has a new host key", host("launch", "ssh-auth", "node2"), "mpich4", per_node=4,
        setup={"node2": """rm /etc/ssh/lab_host_key*; ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/lab_host_key
                           kill -HUP $(</run/sshd.pid); sleep 0.5"""}, on_debian13=HYDRA_GIVES_UP),
    job("X4", "a login script waits for a package manager's lock",
        host("launch", "login-script-blocked", "node3", "env.lock"), "impi",
        # Only logins for the MPI set up its environment, so the user can still get in and look.
        files={".bashrc": "case $BASH_EXECUTION_STRING in *hydra_bstrap*) flock /tmp/env.lock true;; esac\n"},
        setup={"node3": as_user("flock /tmp/env.lock sleep 280")}),
    job("X5", "a node's slurmd hangs between two steps", host("launch", "node-unresponsive process-stopped", "node2"),
        "mpich4+pmi2+sbatch", prepare=slurm_setting("MessageTimeout=100"), awaits="staged", delay=6,
        setup={"node2": """setsid -f sh -c 'until [ -e $SHARED/staged ]; do sleep 0.1; done
                           kill -STOP $(cat /run/slurmd.pid); touch $SHARED/go' &>/dev/null"""},
        batch="""srun true; touch staged; until [ -e go ]; do sleep 0.1; done; echo staged
                 srun --mpi=pmi2 $PROGRAM"""),
    # The prolog runs once for each task, so the node and its ranks are both fair culprits.
    job("X6", "Slurm's TaskProlog waits for a node's accounting agent",
        Answer("launch exec", "prolog-blocked", None, "node3", says=("task-prolog",)), "ompi4+pmix",
        prepare=slurm_setting("TaskProlog=/etc/slurm/task-prolog"),
        files={"task-prolog": "#!/bin/sh\ncurl -s http://localhost:9400/begin >/dev/null\nexit 0\n"},
        setup={NODES: "cp $SHARED/task-prolog /etc/slurm/", "node3": as_user("./serve 9400")}),
    job("X7", "mpiexec's own srun waits behind a monitor step", Answer("allocation", "step-blocked", "", ""),
        "mpich5+sbatch", per_node=3, awaits="monitoring", delay=6, on_debian13=Differences(left_out="mpich5+sbatch"),
        batch="""srun --ntasks=3 --ntasks-per-node=1 sh -c 'touch watched; exec vmstat 280' >vmstat.log &
                 until [ -e watched ]; do sleep 0.1; done; echo monitoring
                 $MPIEXEC -n 9 $PROGRAM"""),
    job("X8", "a launcher in the background writes to a terminal that forbids it",
        host(None, "process-stopped", "login"), "mpich4", each_rank='echo "rank $RANK on $(hostname)"',
        around='sleep 280 | script -qc "stty tostop; bash -mc \'$* & sleep 280\'" /dev/null'),
]

NETWORK = [
    job("X9", "a node has the launcher's former address in /etc/hosts",
        host("proxy-callback", "name-resolution", "node3", "10.77.0.200"), "mpich4", per_node=3,
        setup={"node3": "sed -i 's/.* login$/10.77.0.200 login/' /etc/hosts"},
        on_debian13=Differences(ends="mpich4")),
    job("X10", "a node has kept another's address after a failover",
        Answer("connect", "duplicate-address", "", "node3", among_others=True, says=("10.77.0.2",)), "impi",
        setup={"node3": "echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore; ip address add 10.77.0.2/32 dev lo"}),
    job("X11", "a policy rule sends traffic for other nodes to a dead gateway", host("connect", "bad-route", "node2"),
        "ompi5", setup={"node2": f"""{DEAD_GATEWAY}; ip route add default via 10.77.0.253 table 100
                                     ip rule add to 10.77.0.0/28 table 100"""}),
    job("X12", "a node drops its own outgoing traffic to other nodes", host("connect", "firewall", "node2"),
        "mvapich", per_node=3,
        setup={"node2": nft("output", "ip daddr { 10.77.0.1, 10.77.0.3 } tcp dport > 1023 tcp sport > 1023 drop")}),
    # Which rank of each node is left without a port is a race.
    job("X13", "the permitted port range is too small for a node's ranks",
        Answer("fabric-init", "ports-exhausted", says=("50000",)), "mpich4", per_node=4,
        env={"UCX_TCP_PORT_RANGE": "50000-50002"}),
    # One segment a packet, or offload would hide the packets' true size.
    job("X14", "the path between two nodes drops jumbo frames", host("connect", "mtu-mismatch", "node1 node3"), "ompi4",
        setup={f"login {NODES}": "ip link set eth0 mtu 9000 gso_max_segs 1",
               "switch": "for port in login node1 node2 node3; do ip link set $port mtu 9000; done",
               "node1": nft("prerouting", "ip saddr 10.77.0.3 ip length > 1500 drop"),
               "node3": nft("prerouting", "ip saddr 10.77.0.1 ip length > 1500 drop")}),
    job("X15", "the host file has a name that only a mute DNS server could know",
        host("launch", "name-resolution", "login", "node3-ib"), "mpich5", tools=("mute_dns",),
        files={"hosts": "node1:3\nnode2:3\nnode3-ib:3\n"}, line="$MPIEXEC -f hosts -n 9 $PROGRAM",
        setup={"login": f"{MUTE_DNS}; echo options timeout:30 attempts:5 >>/etc/resolv.conf"}),
    job("X16", "the launcher hands out its address on the management network",
        Answer("proxy-callback", "wrong-interface", "", "login", among_others=True, says=("192.168.50.1",)), "mpich5",
        env={"HYDRA_IFACE": "mgmt0"},
        setup={"login": """ip link add mgmt0 up type veth peer name bmc0; ip link set bmc0 up
                           ip address add 192.168.50.1/24 dev mgmt0""",
               NODES: f"{DEAD_GATEWAY}; ip route add default via 10.77.0.253"}),
]

HOSTS_AND_SOFTWARE = [
    job("X17", "one node's site settings leave out TCP",
        host("fabric-init connect", "transport-mismatch", "node3"), run="ompi4",
        setup={"node3": "sed -i 's/^btl *=.*/btl = self,vader/' /etc/openmpi/openmpi-mca-params.conf"}),
    job("X18", "a node's daemon may open too few files for its ranks", host(None, "fd-limit", "node2"),
        run="mpich4", per_node=4, files={".bashrc": '[ "$HOSTNAME" != node2 ] || ulimit -n 16\n'},
        known_misses="mpich4"),  # In most runs mpiexec ends before it has printed its daemon's error.
    job("X19", "/dev/shm has space and no free inodes",
        host("shared-memory fabric-init", "shm-unusable", "node3", "/dev/shm"), run="mvapich", per_node=3,
        setup={"node3": "mount -o remount,nr_inodes=64 /dev/shm; touch /dev/shm/psm_shm.{1..64} 2>/dev/null || true"}),
    job("X20", "a node's TMPDIR is on a dead file system",
        host("launch proxy-callback", "tmpdir-unusable blocked-io", "node2", "/tmp/scratch"), "ompi5",
        files={".bashrc": "export TMPDIR=/tmp/scratch\n"},
        setup={"login node1 node3": "mkdir -m 1777 /tmp/scratch", "node2": DEAD_SCRATCH}),
    job("X21", "a GPU driver waits for another user's MPS daemon",
        Answer("hardware-discovery", "gpu-init", None, "node2"), "ompi4", on_fixture=True,
        tools=("libnvidia-opencl",),
        setup={"node2": """mkdir -p /etc/OpenCL/vendors /tmp/nvidia-mps
                           echo $SHARED/libnvidia-opencl.so >/etc/OpenCL/vendors/nvidia.icd
                           setsid -f $SHARED/serve /tmp/nvidia-mps/control &>/dev/null; sleep 1"""}),
    job("X22", "a node's copy of a library is empty", Answer("exec", "exec-failed", None, "node3", says=("libtides",)),
        "mpich4+pmi2", per_node=3, flags=("-O2", "-Wl,--no-as-needed"), linked_with=("libtides",),
        setup={"node3": "touch /tmp/empty; mount --bind /tmp/empty $SHARED/libtides.so"}),
    job("X23", "a module puts a dead file system on the library path",
        Answer("exec", "blocked-io", None, "node1", says=("/tmp/scratch",)), "impi", per_node=3,
        each_rank="export LD_LIBRARY_PATH=/tmp/scratch/netcdf/lib:$LD_LIBRARY_PATH", setup={"node1": DEAD_SCRATCH}),
]

HELD_RANKS = [
    job("X24", "two threads of a stripped rank take two mutexes in opposite order", late("7", "node3"), "ompi5",
        program="ocean threads 7", flags=STRIPPED, per_node=3),
    job("X25", "a Python helper waits for a child whose pipe is full",
        late("3", "node2", "pipe", phase="exec before-init"), "impi+sbatch", per_node=3,
        each_rank="[ $RANK != 3 ] || ./make-inputs"),
    job("X26", "a forgotten editor holds a record lock on a rank's input", late("0", "node1", "catalogue.db"),
        "mvapich", program="ocean catalogue 0", per_node=4, setup={"node1": as_user("./edit-catalogue")}),
    job("X27", "a Fortran rank reads standard input that never comes", late("0", "node1"), "ompi4",
        program="climate.f90 ask", per_node=3, around=IDLE_INPUT),
    job("X28", "a thread waits for a node's monitoring agent on a Unix socket", late("5", "node3", "energy.sock"),
        "mpich4+pmi2+sbatch", program="ocean register 5", flags=STRIPPED,
        setup={"node3": as_user("./serve /tmp/energy.sock")}),
    job("X29", "a wrapper's download waits for a mute web proxy",
        late("0", "node1", "3128", phase="exec before-init"), "ompi4+sbatch", per_node=3,
        each_rank="[ $RANK != 0 ] || curl -s --proxy login:3128 -o tides.nc http://data.cluster.test/tides.nc",
        setup={"login": as_user("./serve 3128")}),
    job("X30", "a Fortran rank stops quietly for want of its restart file",
        Answer("before-init", "rank-exited-early", "4", "node2"), "mpich4+sbatch", program="climate.f90 restart",
        per_node=3, setup={"login": "touch $SHARED/restart.000{0,1,2,3,5,6,7,8}"}),
    job("X31", "a rank has crashed under gdb, which waits at its prompt",
        Answer("before-init", "process-stopped", "2", "node2", says=("gdb",)), "mpich5",
        program="ocean settings 2", flags=(), delay=8,
        each_rank='[ $RANK != 2 ] || { sleep 280 | gdb -q -nx -ex run --args "$@"; exit; }'),
    job("X32", "Python helpers poll a lock file that a killed build left",
        late("2 3", "node2", "build-kernels", phase="exec before-init"), "ompi4+pmix", each_rank="./build-kernels",
        setup={"node2": "mkdir /tmp/kernels; touch /tmp/kernels/build.lock"}),
]

HEALTHY = [
    starting("Z1", "a rank reads a pipe from a child that works through a file", "mpich5",
             program="ocean unpack 0", setup=LARGE_INPUT),
    starting("Z2", "a wrapper stages its input with one short command after another", "ompi4+pmix+sbatch",
             each_rank="[ $RANK != 4 ] || for n in $(seq 600); do cp /etc/hosts /tmp/tile.$n; sleep 0.3; done"),
    starting("Z3", "ranks queue for a lock whose holder reads a file", "impi", per_node=3, setup=LARGE_INPUT,
             each_rank="[ $RANK -lt 6 ] || flock /tmp/cache.lock ./read-slowly forcing.bin"),
    starting("Z4", "all Fortran ranks compute before MPI_Init", "ompi4", program="climate.f90 spin-up"),
    starting("Z5", "a node's login script reads a large module cache", "mvapich", setup=LARGE_INPUT,
             files={".bashrc": '[ "$HOSTNAME" != node3 ] || ! mkdir /tmp/cache 2>&- || ./read-slowly forcing.bin\n'}),
    started("Z6", "a thread of each rank waits for a mute agent", "mpich4+pmi2", program="ocean register-aside",
            flags=STRIPPED, per_node=3, setup={NODES: as_user("./serve /tmp/energy.sock")}),
    started("Z7", "each rank has children that failed and were not reaped", "mvapich", program="ocean zombies",
            per_node=4),
    started("Z8", "optional commands printed network errors before the step", "ompi4+pmix+sbatch",
            batch="""ssh -o BatchMode=yes archive true; ssh -o BatchMode=yes -p 2222 login true
                     ssh -o BatchMode=yes backup@login true; srun mkdir -p /tmp/work
                     srun --mpi=pmix $PROGRAM"""),
    started("Z9", "a checkpoint nearly fills /dev/shm after start-up", "mpich5", awaits="step 3", delay=0.1,
            meanwhile=fill_shared_memory),
    started("Z10", "a thread that watches the quota is stuck on a dead file system", "ompi5",
            program="ocean quota 4", setup={"node3": DEAD_SCRATCH}),
    started("Z11", "the nodes admit only the ports that the job was told to use", "ompi4", per_node=3,
            options="--mca btl_tcp_port_min_v4 50000 --mca btl_tcp_port_range_v4 100",
            setup={NODES: nft("input", "iifname eth0 tcp flags syn / syn,ack tcp dport != { 22, 50000-50099 } drop")}),
    started("Z12", "one rank runs under strace", "mpich4",
            each_rank='[ $RANK != 1 ] || exec strace -f --seccomp-bpf -e trace=openat -o /tmp/opened.log "$@"'),
    started("Z13", "a Fortran rank asks for input after some steps", "mpich4", program="climate.f90 steer",
            around=IDLE_INPUT, awaits="step 3"),
    started("Z14", "a dashboard listens on an X11 port, and hwloc is told not to look", "ompi4+sbatch",
            env={"HWLOC_COMPONENTS": "-gl"}, setup={"node2": as_user("./serve 6006")}),
    started("Z15", "a step without MPI follows the log beside the model", "mpich4+pmi2+sbatch", per_node=3,
            batch="""touch events.log; srun --overlap --ntasks=3 --ntasks-per-node=1 tail -f events.log &
                     srun --overlap --mpi=pmi2 $PROGRAM"""),
    started("Z16", "a thread asks a mute DNS server for an update site", "impi", program="ocean updates 3",
            tools=("mute_dns",), setup={"node2": MUTE_DNS}),
]

SUPPORT_DESK = [*LAUNCH, *NETWORK, *HOSTS_AND_SOFTWARE, *HELD_RANKS, *HEALTHY]
