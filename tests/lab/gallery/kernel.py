"""Ways to set up and to break what only a kernel of one's own allows. All of this runs as root in the guest."""

import subprocess
from collections.abc import Callable
from pathlib import Path

from .. import Lab, eventually
from ..support import IN_GUEST

CGROUPS = Path("/sys/fs/cgroup")
NFS = "/tmp/scratch"
Step = Callable[[Lab], None]


def shell(script: str) -> str:
    """Runs outside the lab's hosts, where the guest's own settings are."""
    assert IN_GUEST, "this would change the real machine"
    return subprocess.run(["bash", "-ec", script], check=True, stdout=subprocess.PIPE, text=True).stdout


def in_turn(*steps: Step | str) -> Step:
    """A text among the steps is a script for shell()."""
    def take(lab: Lab) -> None:
        for step in steps:
            shell(step) if isinstance(step, str) else step(lab)
    return take


def yama(scope: int) -> Step:
    return in_turn(f"sysctl -qw kernel.yama.ptrace_scope={scope}")


def hide_processes(lab: Lab) -> None:
    for host in lab.hosts:
        lab.root(host, "mount -o remount,hidepid=2 /proc")


def only_ipv6(lab: Lab) -> None:
    for host in lab.hosts:
        number = host.removeprefix("node") if host != "login" else "254"
        lab.root(host, f"""ip -4 addr flush dev eth0; ip addr add fd77::{number}/64 dev eth0 nodad
            sed -i 's/^10[.]77[.]0[.]/fd77::/' /etc/hosts
            echo CommunicationParameters=EnableIPv6,DisableIPv4 >>/etc/slurm/lab.conf""")


# Slurm as sites run it

def confine_jobs(lab: Lab) -> None:
    """Each job gets 300 MiB on a host, its own cores and devices, and a private /tmp and /dev/shm."""
    services = CGROUPS / "system.slice"
    shell(f"""mkdir -p {services}; mknod -m 666 /dev/fakegpu c 195 0
        for group in {CGROUPS} {services}; do
            echo +cpuset +cpu +memory +pids >$group/cgroup.subtree_control
        done""")
    for host in lab.hosts:
        lab.root(host, f"""mount -t cgroup2 cgroup2 {CGROUPS}; cd /etc/slurm
            sed -i 's|proctrack/linuxproc|proctrack/cgroup|; s|task/none|task/cgroup,task/affinity|
                    s|CR_CPU|CR_Core_Memory|
                    s|CPUs=4 RealMemory=1024|CPUs=2 CoresPerSocket=2 RealMemory=300 Gres=gpu:1|
                   ' lab.conf
            printf '%s\n' JobContainerType=job_container/tmpfs PrologFlags=Contain GresTypes=gpu >>lab.conf
            printf '%s\n' CgroupPlugin=cgroup/v2 IgnoreSystemd=yes >cgroup.conf
            printf 'Constrain%s=yes\n' RAMSpace SwapSpace Cores Devices >>cgroup.conf
            printf '%s\n' AutoBasePath=true BasePath=/var/tmp/jobs >job_container.conf
            echo 'Name=gpu File=/dev/fakegpu' >gres.conf""")
    # slurmd makes its groups beside its own, in which Slurm 24.11 tolerates no process of another host.
    slurmd = Path("/usr/local/sbin/slurmd")
    slurmd.write_text(f"""#!/bin/bash -e
        mkdir {services}/$HOSTNAME.service; echo $$ >{services}/$HOSTNAME.service/cgroup.procs
        exec /usr/sbin/slurmd""")
    slurmd.chmod(0o755)
    lab.start_slurm()


def with_accounting(gatherer: str) -> Step:
    def configure(lab: Lab) -> None:
        for host in lab.hosts:
            lab.root(host, f"echo JobAcctGatherType=jobacct_gather/{gatherer} >>/etc/slurm/lab.conf")
    return configure


def freeze_on_node2(group: str) -> Step:
    return in_turn(f"echo 1 | tee {CGROUPS}/system.slice/node2_slurmstepd.scope/job_*/{group}/cgroup.freeze")


def suspend(lab: Lab) -> None:
    lab.root("login", f"scontrol suspend {lab.jobs[0].id}")
    eventually(lambda: lab.rank(0).state == lab.rank(3).state == "T", "the ranks to stop")


def forbid_ssh(lab: Lab) -> None:
    (lab.home / ".ssh/authorized_keys").unlink()


# Soft-RoCE. Linux 6.1's driver sends and receives only in the first network namespace. So the adapters' interfaces
# (roce1a and so on) stay there, joined by a bridge, and each host is shown only its own adapters.

def roce(rails: str = "a") -> Step:
    """Gives each node an adapter for each rail: rxe1a with 10.88.0.1, rxe2b with 10.89.0.2, and so on."""
    def add_adapters(lab: Lab) -> None:
        shell("""modprobe -a rdma_rxe ib_uverbs rdma_ucm; ip link add fabric up type bridge
            sysctl -qw net.ipv4.conf.all.{accept_local=1,rp_filter=0,arp_ignore=1}""")
        for number, host in enumerate(lab.hosts):
            script = """for d in /sys/class/infiniband{,_verbs} /dev/infiniband; do
                    mount -t tmpfs -o mode=755 none $d
                done
                echo 6 >/sys/class/infiniband_verbs/abi_version"""
            for subnet, rail in enumerate(rails if host != "login" else "", start=88):
                link, adapter = f"roce{number}{rail}", f"rxe{number}{rail}"
                shell(f"""ip link add {link} up type veth peer name port-{link}
                    ip link set port-{link} master fabric up
                    ip addr add 10.{subnet}.0.{number}/24 dev {link}; rdma link add {adapter} type rxe netdev {link}""")
                verbs = next(folder for folder in Path("/sys/class/infiniband_verbs").glob("uverbs*")
                             if (folder / "ibdev").read_text().strip() == adapter)
                script += f"""
                    ln -s ../../devices/virtual/infiniband/{adapter} /sys/class/infiniband/
                    ln -s {verbs.readlink()} /sys/class/infiniband_verbs/
                    mknod -m 666 /dev/infiniband/{verbs.name} c {(verbs / "dev").read_text().replace(":", " ")}"""
            shell("mkdir -p /dev/infiniband")
            lab.root(host, script)
    return add_adapters


DROP_ROCE = """nft 'add table inet lab; add chain inet lab in { type filter hook input priority 0; }
    add rule inet lab in udp dport 4791 drop'"""


# NFS, served by node3

def mount_nfs(lab: Lab) -> None:
    """A hard mount on every other host, with a copy of the user's home and the programs that it has so far."""
    shell("modprobe -a nfsd nfsv4")
    lab.root("node3", f"""mkdir -p /var/lib/nfs /run/export; mount -t tmpfs none /var/lib/nfs; touch /var/lib/nfs/etab
        mkdir /var/lib/nfs/v4recovery; mount -t tmpfs none /run/export; mount -t nfsd nfsd /proc/fs/nfsd
        cp -a {lab.home}/. /run/export/; echo data >/run/export/input
        exportfs -i -o rw,fsid=0,no_root_squash,no_subtree_check,insecure 10.77.0.0/24:/run/export
        rpc.mountd -N 2 -N 3; rpc.nfsd -N 3 -U -G 10 4""")
    for host in ("login", "node1", "node2"):
        # actimeo=1 stands for the minute after which a real client's cached attributes have expired.
        lab.root(host, f"mkdir {NFS}; mount -i -t nfs4 -o vers=4.2,addr=10.77.0.3,hard,actimeo=1 10.77.0.3:/ {NFS}")


def move_home_to_nfs(lab: Lab) -> None:
    for host in ("login", "node1", "node2"):
        lab.root(host, f"sed -i 's|{lab.home}|{NFS}|' /etc/passwd")


def unplug_nfs_server(lab: Lab) -> None:
    lab.root("switch", "ip link set node3 down; sleep 2")


def unplug_nfs_server_on_call(lab: Lab) -> None:
    """Once a shell has gone to the directory, which it could not do afterwards: see IN_DEAD_DIRECTORY."""
    lab.start(f"cd {lab.home}; until [ -e there ]; do sleep 0.2; done; ip link set node3 down; sleep 2; touch dead",
              host="switch", root=True)


IN_DEAD_DIRECTORY = f"""shared=$HOME; export HOME={NFS}; cd; : >$shared/there
    until [ -e $shared/dead ]; do /bin/sleep 0.2; done"""
