"""Faults that need a kernel of their own, each beside a healthy twin. They run in a QEMU guest."""

from dataclasses import replace
from typing import Any

from .. import Lab
from .faults import node2, rank_3
from .kernel import (DROP_ROCE, IN_DEAD_DIRECTORY, NFS, confine_jobs, forbid_ssh, freeze_on_node2, hide_processes,
                     in_turn, mount_nfs, move_home_to_nfs, only_ipv6, roce, suspend, unplug_nfs_server,
                     unplug_nfs_server_on_call, with_accounting, yama)
from .recipe import Answer, Differences, Recipe, healthy

BOTH = "mpich4 ompi4"
BOTH_BY_SRUN = "mpich4+pmi2 ompi4+pmix"
LATE = rank_3("rank-not-in-init")
FIFO: dict[str, Any] = {"program": "allreduce fifo 3"}
STAYS: dict[str, Any] = {"program": "after_init sleep", "awaits": "started"}


def under_yama(scope: int) -> list[Recipe]:
    title = f"under Yama {scope}"
    by_attach = replace(LATE, says=(f"ptrace_scope is {scope}",), never_says=("there are no stacks",) * (scope == 1))
    recipes = [
        Recipe("", f"a rank waits on a FIFO {title}", by_attach, BOTH, **FIFO),
        Recipe("", f"a rank waits on a FIFO {title}", replace(LATE, never_says=("`wireup-trace run`",)), run=BOTH,
               **FIFO),
        Recipe("", f"ranks sleep {title}", healthy("started unknown"), BOTH, **STAYS),
        Recipe("", f"the job runs to its end {title}", healthy("started"), run="ompi4"),
    ]
    return [replace(recipe, name=f"Y{4 * (scope - 1) + number}", prepare=yama(scope))
            for number, recipe in enumerate(recipes, start=1)]


HIDEPID = [replace(recipe, prepare=hide_processes) for recipe in [
    Recipe("P1", "a rank waits on a FIFO under hidepid", LATE, f"mpich4 {BOTH_BY_SRUN}", **FIFO),
    Recipe("P2", "a rank exits under hidepid", replace(rank_3("rank-exited-early"), says=("hidepid",)),
           "ompi4+pmix", program="allreduce exit 3"),
    Recipe("P3", "ranks sleep under hidepid", healthy("started"), BOTH_BY_SRUN, **STAYS),
    Recipe("P4", "hidepid hides a late rank that is not dumpable", Answer(None, "undetermined", says=("hidepid",)),
           "mpich4", program="allreduce nodump 3 fifo 3"),
]]

WHOLE_HOSTS: dict[str, Any] = {"options": "--exclusive --mem=0 --gres=gpu:1"}
CONFINED: dict[str, Any] = {"prepare": confine_jobs, **WHOLE_HOSTS}
ALL_LATE: dict[str, Any] = {"program": "allreduce late 3", **CONFINED}
OUT_OF_MEMORY = Answer(None, "out-of-memory", "3", "node2",
                       never_says=("make every rank call MPI_Init", "every process must get as far as"))


def near_limit(name: str, title: str, spare: int, answer: Answer, *steps: Any) -> Recipe:
    return Recipe(name, f"a late rank leaves {spare} MiB of the job's memory{title}", answer, "mpich4+pmi2",
                  program=f"fill 3 {spare}", awaits="filled", prepare=in_turn(*steps, confine_jobs), **WHOLE_HOSTS)


CGROUPS = [
    Recipe("M1", "ranks sleep in a confined job", healthy("started"), "mpich4+pmi2", **STAYS, **CONFINED),
    Recipe("M2", "a rank waits on a FIFO in the job's own /tmp", replace(LATE, says=("is a FIFO",)), "ompi4+pmix",
           prepare=in_turn(with_accounting("linux"), confine_jobs), **FIFO, **WHOLE_HOSTS,
           on_debian13=Differences(left_out="ompi4+pmix")),  # There, PMIx itself aborts the ranks in MPI_Init.
    Recipe("M3", "a step is frozen", Answer(None, "process-stopped", None, "node2"), "mpich4+pmi2",
           meanwhile=freeze_on_node2("step_0/user"), **ALL_LATE),
    Recipe("M4", "the job is frozen on a host", Answer(None, "process-stopped", None, "node2"), "mpich4+pmi2",
           meanwhile=freeze_on_node2("."), **ALL_LATE),
    Recipe("M5", "the job is suspended",
           Answer(None, "process-stopped", says=("suspended",), never_says=("kill -CONT",)),
           "mpich4+pmi2", meanwhile=suspend, **ALL_LATE),
    Recipe("M6", "a rank is killed for memory", OUT_OF_MEMORY, "mpich4+pmi2", program="fill 3 -1",
           awaits="Out Of Memory", **CONFINED),
    Recipe("M7", "a rank is killed for memory", OUT_OF_MEMORY, run="mpich4+pmi2", program="fill 3 -1", **CONFINED),
    near_limit("M8", "", 1, LATE),
    near_limit("M9", ", and Slurm measures that", 1, LATE, with_accounting("linux")),
    near_limit("M10", ", and ssh is refused", 8, healthy("unknown", says=("`--via srun`",)), forbid_ssh),
]

# Without the first setting, UCX 1.13 drops the datagrams that this driver delivers.
OVER_UCX = {"UCX_UD_VERBS_ETH_DGID_CHECK": "n", "UCX_TLS": "rc,self,sm", "OMPI_MCA_pml": "ucx",
            "OMPI_MCA_pml_ucx_tls": "any", "OMPI_MCA_pml_ucx_devices": "any"}
OVER_LIBFABRIC = {"OMPI_MCA_pml": "cm", "OMPI_MCA_mtl": "ofi", "OMPI_MCA_mtl_ofi_provider_include": "verbs;ofi_rxd"}


def over_roce(name: str, title: str, answer: Answer, *faults: str, rails: str = "a", env: dict[str, str] = OVER_UCX,
              on_node2: str = ":", **details: Any) -> Recipe:
    exports = "".join(f"export {variable}='{value}'; " for variable, value in env.items())
    return Recipe(name, title, answer, prepare=in_turn(roce(rails), *faults), per_node=1,
                  each_rank=f"{exports}[ $RANK = 0 ] || {on_node2}", **details)


CABLE_PULLED = "ip link set port-roce2a down"
SPARE_PORTS_DOWN = "ip link set roce1b down; ip link set roce2b down"
OTHER_SUBNET = "ip addr flush dev roce2a scope global; ip addr add 10.99.0.2/24 dev roce2a"
DROPPED = Answer("connect", "firewall", says=("4791",), never_says=("it does so later",))

ROCE = [
    over_roce("R1", "ranks sleep, having talked over RoCE", healthy("started"), attach=BOTH, **STAYS),
    over_roce("R2", "ranks deadlock, having talked over RoCE", healthy("started", hangs_later=True), attach=BOTH,
              program="after_init deadlock", awaits="started"),
    over_roce("R3", "a rank waits on a FIFO, and spare ports are down", Answer("before-init", "rank-not-in-init", "1"),
              SPARE_PORTS_DOWN, rails="ab", attach="mpich4", program="allreduce fifo 1"),
    over_roce("R4", "spare ports are down", healthy("unknown"), SPARE_PORTS_DOWN, rails="ab", probe=True),
    over_roce("R5", "the RoCE port is down", node2(None, "hca-port-down"), CABLE_PULLED, run=BOTH, probe=True),
    over_roce("R6", "64 KiB may be locked", Answer("fabric-init", "memlock-limit", None, "node2"), run=BOTH,
              on_node2="ulimit -l 64"),
    over_roce("R7", "the hosts use different GIDs", Answer(None, "roce-address"), run="mpich4",
              env={**OVER_UCX, "UCX_IB_GID_INDEX": "1"}, on_node2="export UCX_IB_GID_INDEX=0"),
    over_roce("R8", "the GID index does not exist", Answer(None, "roce-address", says=("UCX_IB_GID_INDEX=3",)),
              run="mpich4", env={**OVER_UCX, "UCX_IB_GID_INDEX": "3"}),
    over_roce("R9", "the GIDs are in different subnets", healthy("started unknown"), OTHER_SUBNET, attach="mpich4",
              probe=True, **STAYS),
    over_roce("R10", "RoCE packets are dropped", DROPPED, DROP_ROCE, attach=BOTH),
    over_roce("R11", "RoCE packets are dropped", Answer("connect", "firewall roce-address undetermined"), DROP_ROCE,
              run="mpich4"),
    over_roce("R12", "ranks sleep, having talked over libfabric", healthy("started"), env=OVER_LIBFABRIC,
              attach="ompi4", **STAYS),
    over_roce("R13", "libfabric's RoCE packets are dropped", DROPPED, DROP_ROCE, env=OVER_LIBFABRIC, attach="ompi4"),
]


def from_nfs(name: str, title: str, answer: Answer, program: str, *steps: Any, **details: Any) -> Recipe:
    """The job is started in the mounted directory, from the copy of its program there."""
    def install(lab: Lab) -> None:
        lab.program(program.split()[0], "mpich4")

    return Recipe(name, title, answer, details.pop("attach", "mpich4"), program=program, nodes=2, spare_nodes=1,
                  prepare=in_turn(install, mount_nfs, *steps), **details)


ON_NFS = f'set -- {NFS}/$(basename "$1") $2 $3'
DEAD_MOUNT = (NFS, "nfs4")
AT_HOME: dict[str, Any] = {"around": f'cd {NFS}; export HOME={NFS}; exec "$@"', "each_rank": ON_NFS,
                           "meanwhile": unplug_nfs_server_on_call, "before_attach": IN_DEAD_DIRECTORY}

DEAD_NFS = [
    from_nfs("N1", "ranks sleep in a program on NFS", healthy("started"), "after_init sleep", awaits="started",
             each_rank=ON_NFS),
    from_nfs("N2", "the server dies under a job that has started", healthy("started unknown", says=DEAD_MOUNT),
             "after_init sleep", awaits="started", each_rank=ON_NFS, meanwhile=unplug_nfs_server),
    from_nfs("N3", "a rank's input is on a dead server", replace(rank_3("blocked-io"), says=DEAD_MOUNT),
             "allreduce open 3", unplug_nfs_server),
    from_nfs("N4", "the program is on a dead server",
             Answer("exec", "blocked-io", None, "node1 node2", says=DEAD_MOUNT),
             "allreduce", unplug_nfs_server, line=f"$MPIEXEC -hosts node1,node2 {NFS}/allreduce.mpich4"),
    from_nfs("N5", "a rank is late, and ssh hangs on a dead home", healthy("unknown", says=DEAD_MOUNT),
             "allreduce late 3", move_home_to_nfs, **AT_HOME),
    from_nfs("N6", "a rank is late, and the home is on a dead server",
             Answer(None, "rank-not-in-init blocked-io", says=DEAD_MOUNT), "allreduce late 3", move_home_to_nfs,
             attach="mpich4+pmi2", **AT_HOME),
]

IPV6 = [replace(recipe, prepare=only_ipv6) for recipe in [
    Recipe("V1", "hosts have only IPv6", healthy("started unknown"), run="ompi4 mpich5+pmi2", probe=True),
    Recipe("V2", "a rank waits on a FIFO, on hosts with only IPv6", LATE, "ompi4 mpich4+pmi2", **FIFO),
    Recipe("V3", "Hydra needs IPv4, and hosts have only IPv6",
           Answer(None, "name-resolution", says=("IPv4",), never_says=("list all hosts in /etc/hosts",)), run="mpich4"),
]]

GUEST = [replace(recipe, in_guest=True)
         for recipe in [*under_yama(1), *under_yama(2), *under_yama(3), *HIDEPID, *CGROUPS, *ROCE, *DEAD_NFS, *IPV6]]
