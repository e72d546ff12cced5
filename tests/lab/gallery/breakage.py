"""Ways to break a host, and groups of launches, that several recipes share."""

from .. import Lab
from .recipe import Differences

HYDRA = "mpich3 mpich4 mpich5 mvapich"
BY_SSH = f"{HYDRA} impi ompi4 ompi5"
IN_BATCH = "mpich4+pmi2+sbatch ompi4+pmix+sbatch mpich4+sbatch ompi4+sbatch"
EVERYWHERE = f"{BY_SSH} {IN_BATCH}"
# Hydra 4.0 waits for ever for a proxy that has failed. Hydra 4.2 ends the job.
HYDRA_GIVES_UP = Differences(ends="mpich4")

NODES = "node1 node2"
ALL_HOSTS = "login node1 node2"

MUTE_DNS = "setsid -f $SHARED/mute_dns &>/tmp/dns.log"
# The resolver gives up after 10 s by default, which would make the gallery race against it.
PATIENT_RESOLVER = "echo options timeout:30 attempts:5 >>/etc/resolv.conf"
LAUNCHER_UNKNOWN_TO_MUTE_DNS = f"{MUTE_DNS}; sed -i /login/d /etc/hosts; {PATIENT_RESOLVER}"
OWN_NAME_IS_LOOPBACK = 'sed -i "s/.* $(hostname)$/127.0.1.1 $(hostname)/" /etc/hosts'
DECOY_BRIDGE = """ip link add docker0 up type bridge; ip link add v0 up master docker0 type veth peer name v1
    ip link set v1 up; ip addr add 172.17.0.1/16 dev docker0"""
# A FUSE mount whose server never reads a request.
DEAD_SCRATCH = """mkdir /tmp/scratch; exec 9<>/dev/fuse
    mount -it fuse -o fd=9,rootmode=40000,user_id=0,group_id=0,allow_other scratch /tmp/scratch
    setsid -f sleep infinity &>/dev/null"""
ON_A_TERMINAL = 'mkfifo /tmp/keyboard.$$; script -qc "$*" /dev/null <>/tmp/keyboard.$$'


def drop_from(address: str, verdict: str = "drop") -> str:
    """New connections from the address are dropped, except to sshd and the Slurm daemons."""
    return f"""nft 'add table ip lab; add chain ip lab in {{ type filter hook input priority 0; }}
        add rule ip lab in ip saddr {address} tcp flags syn / syn,ack tcp dport != {{ 22, 6817, 6818 }} {verdict}'"""


def stop_parent_of_rank_3(lab: Lab) -> None:
    rank = lab.rank(3)
    lab.root(rank.host, f"kill -STOP {rank.parent}")
    (lab.home / "go").touch()


def stop_launcher(lab: Lab) -> None:
    lab.root("login", f"kill -STOP {lab.jobs[0].pid}")
    (lab.home / "go").touch()


def hold_rank_3_in_a_debugger(lab: Lab) -> None:
    rank = lab.rank(3)
    lab.start([lab.program("debugger"), rank.pid], host=rank.host)
