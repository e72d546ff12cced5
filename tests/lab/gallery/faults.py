"""The faults. An answer follows from how the fault works, never from what the product happens to say."""

from .breakage import (ALL_HOSTS, BY_SSH, DEAD_SCRATCH, DECOY_BRIDGE, EVERYWHERE, HYDRA, HYDRA_GIVES_UP, IN_BATCH,
                       LAUNCHER_UNKNOWN_TO_MUTE_DNS, MUTE_DNS, NODES, ON_A_TERMINAL, OWN_NAME_IS_LOOPBACK,
                       PATIENT_RESOLVER, drop_from, hold_rank_3_in_a_debugger, stop_launcher, stop_parent_of_rank_3)
from .recipe import Answer, Differences, Recipe


def rank_3(cause: str, phase: str = "before-init") -> Answer:
    return Answer(phase, cause, ranks="3", hosts="node2")


def node2(phase: str | None, cause: str) -> Answer:
    return Answer(phase, cause, ranks="", hosts="node2")


ABSENT_RANKS = [
    Recipe("A1", "a rank sleeps before MPI_Init", rank_3("rank-not-in-init"), program="allreduce sleep 3",
           attach=f"{EVERYWHERE} impi+pmi2 ompi5+pmix impi+sbatch ompi5+salloc"),
    Recipe("A2", "a rank waits on a FIFO", rank_3("rank-not-in-init"), EVERYWHERE, program="allreduce fifo 3"),
    Recipe("A3", "a rank is stopped", rank_3("process-stopped"), EVERYWHERE, program="allreduce stop 3"),
    Recipe("A4", "a rank exits with status 0", rank_3("rank-exited-early"), program="allreduce exit 3",
           attach=f"{HYDRA} impi ompi4 {IN_BATCH}", run="ompi5", on_debian13=Differences(ends="ompi4 ompi4+sbatch")),
]

LAUNCH = [
    Recipe("B1", "the call-back port is dropped", Answer("proxy-callback", "firewall", "", "login node2"),
           f"{BY_SSH} mpich4+pmi2 ompi4+pmix", setup={"login": drop_from("10.77.0.2")}),
    # A batch script, and so the launcher, runs on node1.
    Recipe("B1", "the call-back port is dropped", Answer("proxy-callback", "firewall", "", NODES),
           IN_BATCH, setup={"node1": drop_from("10.77.0.2")}),
    Recipe("B2", "ssh wants a password", node2("launch", "ssh-auth"), "mpich4 impi ompi4 ompi5", around=ON_A_TERMINAL,
           setup={"node2": "echo PubkeyAuthentication no >>/etc/ssh/sshd_config; kill -HUP $(</run/sshd.pid)"},
           on_debian13=HYDRA_GIVES_UP),
    Recipe("B3", "host keys are unknown", Answer("launch", "ssh-auth", "", NODES), "mpich4 impi ompi4 ompi5",
           around=ON_A_TERMINAL, setup={"login": ": >/etc/ssh/ssh_known_hosts"},
           on_debian13=Differences(ends="mpich4")),
    Recipe("B4", "a node asks a mute DNS server for the launcher", node2("proxy-callback", "name-resolution"),
           "mpich4 mpich5 mvapich impi", tools=("mute_dns",), setup={"node2": LAUNCHER_UNKNOWN_TO_MUTE_DNS}),
    Recipe("B5", "every host asks a mute DNS server first", Answer(None, "name-resolution"),
           "mpich4 mpich5 mvapich impi ompi4 ompi5", tools=("mute_dns",),
           setup={ALL_HOSTS: f"{MUTE_DNS}; sed -i 's/files dns/dns files/' /etc/nsswitch.conf; {PATIENT_RESOLVER}"}),
    Recipe("B6", "the ranks' parent is stopped", node2("pmi-init", "process-stopped"), EVERYWHERE,
           program="allreduce late all", meanwhile=stop_parent_of_rank_3),
    Recipe("B7", "the step waits for another", Answer("allocation", "step-blocked", "", ""),
           "mpich4+pmi2+salloc ompi4+pmix+sbatch",
           around='srun sh -c "touch taken; exec sleep infinity" & until [ -e taken ]; do sleep 0.1; done; "$@"'),
    Recipe("B8", "MPI is not installed on a node", node2("launch", "daemon-not-found"), run="mpich5 impi ompi5",
           setup={"node2": "mount -t tmpfs tmpfs $PREFIX"}, known_misses="mpich5"),
]

NETWORK = [
    Recipe("C1", "the ranks' ports are dropped", Answer("connect", "firewall", "", NODES),
           attach=f"{BY_SSH} mpich4+pmi2", run="ompi4+pmix", known_misses="ompi5",
           setup={"node1": drop_from("10.77.0.2"), "node2": drop_from("10.77.0.1")}),
    Recipe("C2", "a bridge has the same address on each node", Answer("connect", "wrong-interface"),
           attach="impi ompi4 ompi5", run="mpich4", setup={NODES: DECOY_BRIDGE}, known_misses="ompi5",
           on_debian13=Differences(left_out="mpich4", known_misses="ompi4")),
    Recipe("C3", "a second subnet leads nowhere", Answer("connect", "wrong-interface"),
           attach="impi ompi4", run="mpich4 mpich5 mvapich ompi5",
           setup={NODES: """ip link add docker0 up type veth peer name v1; ip link set v1 up
                  ip addr add 172.17.0.$(hostname | tr -dc 0-9)/16 dev docker0"""}),
    Recipe("C4", "ranks publish a loopback address", Answer("connect", "loopback-address"), "impi",
           env={"FI_TCP_IFACE": "lo"}),
    # One segment a packet, or offload would carry large packets through the small port.
    Recipe("C5", "a switch port drops large packets", Answer(None, "mtu-mismatch", hosts="node2", among_others=True),
           "mpich4 mpich5 mvapich ompi5",
           setup={ALL_HOSTS: "ip link set eth0 mtu 9000 gso_max_segs 1",
                  "switch": "ip link set login mtu 9000; ip link set node1 mtu 9000"}),
]

IDENTITY = [
    Recipe("D1", "each node's name maps to 127.0.1.1", Answer("connect", "loopback-address"), run="mpich3",
           setup={NODES: OWN_NAME_IS_LOOPBACK}),
    Recipe("D2", "the launcher's name maps to 127.0.1.1 on a node", node2("proxy-callback", "loopback-address"),
           attach="mpich4", run="mpich5 impi", setup={"node2": "sed -i 's/.* login$/127.0.1.1 login/' /etc/hosts"},
           on_debian13=HYDRA_GIVES_UP),
    Recipe("D3", "two hosts are taken for one", Answer("shared-memory", "bad-process-map", hosts=NODES),
           attach="mpich5", run="mpich4 mvapich", known_misses="mpich4 mvapich",
           line="""$MPIEXEC -pmi-port -hosts node1 -n 1 $PROGRAM :
                   -n 1 sh -c 'exec ssh -n node2 PMI_PORT=$PMI_PORT PMI_ID=$PMI_ID $PROGRAM'"""),
    Recipe("D4", "two nodes have one name", Answer("connect", "duplicate-host-name", hosts=NODES), "ompi5",
           setup={NODES: "hostname localhost"}),
]

SOFTWARE = [
    Recipe("E1", "an Open MPI program under another launcher", Answer("pmi-init", "pmi-mismatch"),
           run="mpich4 impi ompi4+pmi2 ompi4+none", built_with=("ompi4",)),
    Recipe("E1", "an MPICH program under another launcher", Answer("pmi-init", "pmi-mismatch"),
           run="ompi4 mpich4+pmix", built_with=("mpich4",)),
    Recipe("E1", "MPICH 5 under PMIx", Answer("pmi-init", "pmi-mismatch"), run="mpich5+pmix"),
    Recipe("E2", "an Open MPI 5 program under mpirun 4", Answer(None, "version-mismatch"), "ompi4",
           built_with=("ompi5",), on_debian13=Differences(left_out="ompi4")),
    *(Recipe("E3", "one node has another MPI library", Answer(None, "version-mismatch"),
             attach=launch, known_misses=launch, built_with=(launch, other),
             each_rank=f'[ $RANK -lt 2 ] || set -- ./allreduce.{other}')
      for launch, other in (("mpich4", "mpich5"), ("mpich5", "mvapich"), ("mvapich", "mpich4"))),
]

RESOURCES = [
    Recipe("F1", "/dev/shm is full", node2("shared-memory", "shm-unusable"), attach="mvapich", run="mpich4 mpich5 impi",
           setup={"node2": "mount -o remount,size=1m /dev/shm; fallocate -l 1m /dev/shm/fill"}),
    Recipe("F2", "/dev/shm holds 64 KiB", node2("shared-memory", "shm-unusable"), run="mpich4 mpich5 impi",
           setup={"node2": "mount -o remount,size=64k /dev/shm"}, on_debian13=Differences(left_out="mpich4")),
    Recipe("F3", "/dev/shm is read-only", node2("shared-memory", "shm-unusable"), attach="mpich5 mvapich", run="mpich4",
           setup={"node2": "mount -o remount,ro /dev/shm"}),
    Recipe("F5", "ranks may open 16 files", Answer(None, "fd-limit"), run="mpich4 mpich5 mvapich ompi4 ompi5",
           each_rank="ulimit -n 16"),
    Recipe("F6", "a progress thread is pinned to an absent CPU", Answer("hardware-discovery", "cpu-binding"),
           run="impi", env={"I_MPI_ASYNC_PROGRESS": "1", "I_MPI_ASYNC_PROGRESS_PIN": "9998,9999"}),
]

PMIX_AND_SPAWN = [
    Recipe("G1", "a get of a key that nobody put", Answer("key-exchange", "key-never-put", ranks="0"),
           attach="ompi5", run="ompi4 ompi4+pmix", program="pmix_exchange missing-key", nodes=3, per_node=1),
    Recipe("G2", "a get from a rank that never commits", Answer("key-exchange", "key-never-put", ranks="1"),
           "ompi4 ompi5 ompi4+pmix", program="pmix_exchange no-commit", nodes=3, per_node=1),
    Recipe("G3", "fences with different participants", Answer("barrier", "fence-mismatch", ranks="0"),
           attach="ompi4 ompi5", run="ompi4+pmix", program="pmix_exchange fence-sets", nodes=3, per_node=1),
    Recipe("G4", "a spawn with no free slots", Answer("spawn", "no-slots step-blocked"),
           attach="mpich5+pmi2", program="spawn", options="--exclusive", per_node=1),
    Recipe("G4", "a spawn with no free slots", Answer("spawn", "no-slots step-blocked"),
           run="ompi4 ompi5", program="spawn"),
]

SURROUNDINGS = [
    Recipe("H1", "an X11 port has a listener that never answers",
           Answer("hardware-discovery", "x11-probe-hang", hosts="node2"), "mpich4 ompi4 mpich4+pmi2",
           tools=("mute_listener",), setup={"node2": "setsid -f $SHARED/mute_listener 6006 &>/dev/null"},
           on_debian13=Differences(left_out="ompi4")),
    Recipe("H2", "a rank is stuck in the dynamic loader", rank_3("rank-not-in-init blocked-io", phase="exec"),
           "mpich4 ompi4 mpich4+pmi2", setup={"node2": "mkfifo -m 666 /tmp/libplugin.so"},
           each_rank="[ $RANK != 3 ] || export LD_PRELOAD=/tmp/libplugin.so"),
    Recipe("H3", "a rank is stuck on a file system", rank_3("blocked-io"), "mpich4 ompi4 ompi4+pmix",
           program="allreduce open 3", setup={"node2": DEAD_SCRATCH}),
    Recipe("H4", "a debugger holds a rank", rank_3("process-stopped"), "mpich4 ompi4", program="allreduce late 3",
           meanwhile=hold_rank_3_in_a_debugger),
    Recipe("H5", "a rank waits for a lock", rank_3("rank-not-in-init"), "mpich5 ompi4",
           program="allreduce lock 3",
           each_rank="[ $RANK != 3 ] || { exec 8>/tmp/input.lock; flock 8; setsid -f sleep infinity; exec 8>&-; }"),
    Recipe("H6", "a rank's wrapper script never starts it", rank_3("rank-not-in-init", phase="exec before-init"),
           "mpich4 impi ompi4+pmix", each_rank="[ $RANK != 3 ] || sleep infinity"),
    Recipe("H7", "a login script blocks on a node", node2("launch", "login-script-blocked"), "mpich4 ompi4",
           setup={"login": "echo '[ $HOSTNAME != node2 ] || sleep infinity' >$SHARED/.bashrc"}),
    Recipe("H8", "the program is missing on a node", Answer("exec", "exec-failed", hosts="node2"),
           attach="mpich4 mpich4+pmi2", run="ompi4", setup={"node2": "mount --bind /dev/null $PROGRAM"}),
    Recipe("H9", "a wrapper closes the PMI descriptor", rank_3("pmi-fd-lost", phase="pmi-init"), "mpich4 mpich5",
           each_rank='[ $RANK != 3 ] || exec bash -c "exec $* $PMI_FD>&-"'),
    Recipe("H10", "the transport that is asked for is absent", Answer("fabric-init", "provider-unusable"),
           run="mpich4 impi", env={"UCX_TLS": "rc", "FI_PROVIDER": "verbs"}),
    Recipe("H11", "there is no ssh client", Answer("launch", "launch-agent-missing"), run="ompi4",
           setup={"login": "mount --bind /dev/null /usr/bin/ssh"}),
    Recipe("H12", "a node's /tmp is read-only", Answer("launch", "tmpdir-unusable", hosts="node2"), run="ompi4 ompi5",
           setup={"node2": "mount -o remount,bind,ro /tmp"}),
    Recipe("H13", "the launcher cannot resolve a node", Answer("launch", "name-resolution"),
           attach="mpich4", run="ompi4", setup={"login": "sed -i /node2/d /etc/hosts"}, on_debian13=HYDRA_GIVES_UP),
    Recipe("H14", "the launcher is stopped", Answer("key-exchange barrier", "process-stopped", "", "login"),
           "mpich4 impi ompi4", program="allreduce late all", meanwhile=stop_launcher),
    Recipe("H15", "a node is off the network", node2("launch", "node-unresponsive"), "mpich4 ompi4",
           setup={"node2": """nft 'add table ip lab
                  add chain ip lab in { type filter hook input priority 0; policy drop; }'"""}),
    Recipe("H16", "the call-back port is rejected", Answer("proxy-callback", "firewall", "", "login node2"),
           attach="mpich4", run="mpich5 ompi4", on_debian13=Differences(ends="mpich4"),
           setup={"login": drop_from("10.77.0.2", "reject with icmp type host-prohibited")}),
    Recipe("H17", "a rank crashes before MPI_Init", rank_3("rank-exited-early"), attach="mpich4+pmi2",
           run="mpich5 ompi4", program="allreduce crash 3"),
    Recipe("H18", "all ranks of a node exit at once", Answer("before-init", "rank-exited-early", "2 3", "node2"),
           "mpich4 mpich5 mpich4+pmi2 ompi4+pmix", program="allreduce exit 2 exit 3"),
]

TWO_AT_ONCE = [
    Recipe("J1", "a rank sleeps, and the nodes share a host id", rank_3("rank-not-in-init"), "mpich5 mvapich ompi4",
           program="allreduce sleep 3", setup={NODES: OWN_NAME_IS_LOOPBACK}),
    Recipe("J2", "a rank spins, and no memory may be locked", rank_3("rank-not-in-init"), "mpich4 impi",
           program="allreduce spin 3", each_rank="ulimit -l 0"),
    Recipe("J3", "a rank is stopped, and the ranks' ports are dropped", rank_3("process-stopped"), "mpich4 ompi4",
           program="allreduce stop 3", setup={"node1": drop_from("10.77.0.2"), "node2": drop_from("10.77.0.1")}),
    Recipe("J4", "one rank sleeps and another waits on a FIFO", Answer("before-init", "rank-not-in-init", "0 3", NODES),
           "mpich4 ompi4+pmix", program="allreduce sleep 0 fifo 3"),
]

FAULTS = [*ABSENT_RANKS, *LAUNCH, *NETWORK, *IDENTITY, *SOFTWARE, *RESOURCES, *PMIX_AND_SPAWN, *SURROUNDINGS,
          *TWO_AT_ONCE]
