// The causes that lie in a host or the network between hosts.
#include "diagnosis/catalogue.h"

namespace wireup {

std::vector<CauseEntry> detail::host_causes() {
  using enum Audience;
  return {
      {.cause = Cause::blocked_io,
       .headline = "a process is stuck in the kernel on a file system or device",
       .phases = {Phase::launch, Phase::exec, Phase::before_init},
       .meaning = "A system call on a file does not return, most often because a network file system has lost its "
                  "server. The process cannot go on, and may not even be killable.",
       .confirm =
           "On that host, `ps -o pid,stat,wchan:32,cmd -p PID` shows the wait, and `timeout 5 stat PATH` hangs too.",
       .fixes = {{any, "run again without that host, and give its administrators the path"},
                 {any, "keep the program and its input on a file system that answers"}}},
      {.cause = Cause::cpu_binding,
       .headline = "the job asks for CPUs that it may not use",
       .phases = {Phase::hardware_discovery},
       .meaning = "A setting pins ranks or their progress threads to CPUs outside the job's cpuset. The kernel "
                  "refuses, and the library gives up or waits for a thread that never started.",
       .confirm = "Compare the setting with `grep Cpus_allowed_list /proc/self/status`, run inside the job.",
       .fixes = {{any, "pin only to CPUs that the job was given, or ask the scheduler for more"},
                 {mvapich2, "set `MV2_ENABLE_AFFINITY=0`, or correct `MV2_CPU_MAPPING`"},
                 {mpich, "use `mpiexec -bind-to none`, and unset `MPIR_CVAR_PROGRESS_THREAD_AFFINITY`"},
                 {intel_mpi, "unset `I_MPI_ASYNC_PROGRESS_PIN` and `I_MPI_PIN_PROCESSOR_LIST`"},
                 {open_mpi, "use `mpirun --bind-to none`"}}},
      {.cause = Cause::cpu_topology,
       .headline = "the library cannot make sense of this host's CPUs",
       .phases = {Phase::hardware_discovery},
       .meaning = "The code that maps sockets and cores loops or blocks, usually on a processor or kernel that is "
                  "newer than the MPI. It can stop the launcher before it prints anything.",
       .confirm = "The launcher hangs even with `hostname` as its program. Try `lstopo-no-graphics` from the same "
                  "installation.",
       .fixes = {{any, "use an MPI release that is newer than the host's processor and kernel"},
                 {intel_mpi, "set `I_MPI_HYDRA_TOPOLIB=ipl`, or `hwloc` if it is `ipl` already"},
                 {mpich, "set `HWLOC_COMPONENTS=-x86`"},
                 {open_mpi, "set `HWLOC_COMPONENTS=-x86`"}}},
      {.cause = Cause::duplicate_host_id,
       .headline = "two hosts have one host id, so their ranks take each other for neighbours",
       .phases = {Phase::shared_memory},
       .meaning = "MVAPICH2 tells hosts apart by gethostid(). Without /etc/hostid, that is made from the address of "
                  "the host's name, which is 127.0.1.1 on every host of some installations. Ranks then wait in shared "
                  "memory for ranks on other hosts. Current MPIs ignore the host id, so a duplicate alone is harmless.",
       .confirm = "`hostid` prints the same on both hosts, typically 007f0101.",
       .fixes = {{any, "map each host's name to its real address in /etc/hosts"},
                 {any, "give each host an /etc/hostid of its own"}}},
      {.cause = Cause::duplicate_host_name,
       .headline = "two hosts of the job have one name",
       .phases = {Phase::shared_memory, Phase::connect},
       .meaning = "Open MPI groups ranks by host name. With one name on two hosts, ranks disagree about who is local, "
                  "and the first collective never ends. It looks like a deadlock in the application.",
       .confirm = "`hostname` prints the same on both hosts.",
       .fixes = {{any,
                  "give each host a name of its own, with `hostnamectl set-hostname` or a container's `--hostname`"}}},
      {.cause = Cause::fd_limit,
       .headline = "a process has run out of file descriptors",
       .phases = {Phase::exec, Phase::pmi_init, Phase::fabric_init},
       .meaning = "A daemon needs several descriptors for each of its ranks, and a rank on TCP needs one for each "
                  "peer. The usual limit of 1024 runs out at about 128 ranks on a host.",
       .confirm = "Compare `ls /proc/PID/fd | wc -l` with `grep 'open files' /proc/PID/limits`.",
       .fixes = {{any,
                  "raise the limit with `ulimit -n $(ulimit -Hn)`, in the job script and in the remote shell's "
                  "start-up file"},
                 {any, "run fewer ranks on each host"}}},
      {.cause = Cause::bad_route,
       .headline = "a host's route sends packets for another host of the job astray",
       .phases = {Phase::proxy_callback, Phase::connect},
       .meaning = "One end of a connection has no route to the other, discards its packets, or sends them through a "
                  "gateway or an interface that does not lead there. Both hosts may reach all others.",
       .confirm = "On the host that is named, `ip route get ADDRESS` shows the way that is taken.",
       .fixes = {{any, "have the route on HOST repaired, and leave that host out until then"}}},
      {.cause = Cause::duplicate_address,
       .headline = "another machine answers for a host's address",
       .phases = {Phase::proxy_callback, Phase::connect},
       .meaning = "A host's neighbour table gives its peer's address a hardware address that is not the peer's. Two "
                  "machines have that address, or the entry is left over from a card that was replaced.",
       .confirm = "Compare `ip neighbour show ADDRESS` on the calling host with `ip link` on the one that is named.",
       .fixes =
           {{any,
             "have an administrator find the other machine or clear the entry; leave those hosts out until then"}}},
      {.cause = Cause::ports_exhausted,
       .headline = "a host has no TCP port left to give out",
       .phases = {Phase::proxy_callback, Phase::fabric_init},
       .meaning = "Every port of `net.ipv4.ip_local_port_range` is taken, or of a range that the job's settings "
                  "prescribe. Logins "
                  "still work. The error is `Cannot assign requested address` or `Address already in use`.",
       .confirm = "On that host, `ss -s` counts the sockets, and `ss -tanp` shows yours with their processes.",
       .fixes = {{any,
                  "end the process that holds the ports (`ss -tanp` on HOST shows yours), or leave that host out"}}},
      {.cause = Cause::prolog_blocked,
       .headline = "the site's Prolog does not end on a host",
       .phases = {Phase::launch, Phase::exec},
       .meaning = "Slurm starts no task on a host until the site's Prolog and TaskProlog have ended there. "
                  "Such scripts often hang on a file system or a device that they check.",
       .confirm = "On that host, `ps -f --ppid $(pgrep -x slurmd)` shows the script.",
       .fixes = {{any, "tell the administrators, and submit the job again with `--exclude=HOST`"}}},
      {.cause = Cause::output_blocked,
       .headline = "nothing reads the job's output",
       .phases = {Phase::before_init, Phase::barrier},
       .meaning = "The launcher writes the ranks' output to a pipe or a terminal that takes no more. It then serves no "
                  "rank, or a rank that prints before MPI_Init never gets there.",
       .confirm = "The report follows the pipe to the program that has stopped reading.",
       .fixes = {{any, "get that program to read again, or send the output to a file"}}},
      {.cause = Cause::firewall,
       .headline = "a filter drops connections between hosts of the job",
       .phases = {Phase::proxy_callback, Phase::connect},
       .meaning = "ssh gets through, but the ports that daemons and ranks listen on do not. The address is right, and "
                  "the connection stays in SYN-SENT or is rejected with `No route to host`. Hydra prints `check for "
                  "firewalls!` after any failure, so that line proves nothing. RoCE needs UDP port 4791 as well: "
                  "without it, queue pairs stay unconnected.",
       .confirm = "`wireup-trace probe --connect --hosts A,B` tries the path. On the calling host, `ss -tn state "
                  "syn-sent` shows the attempt.",
       .fixes =
           {{any, "have all TCP admitted between the job's hosts, the launcher's included"},
            {any, "or fix a range of ports and have it opened; for srun that is `SrunPortRange` in slurm.conf"},
            {mpich, "or keep to an open range with `MPIEXEC_PORT_RANGE=LOW:HIGH` and `UCX_TCP_PORT_RANGE=LOW-HIGH`"},
            {intel_mpi,
             "or keep to an open range with `I_MPI_PORT_RANGE=LOW:HIGH`, `FI_TCP_PORT_LOW_RANGE` and "
             "`FI_TCP_PORT_HIGH_RANGE`"},
            {open_mpi_4,
             "or keep to an open range with `--mca oob_tcp_dynamic_ipv4_ports LOW-HIGH --mca btl_tcp_port_min_v4 LOW "
             "--mca btl_tcp_port_range_v4 COUNT`"},
            {open_mpi_5,
             "or keep to an open range with `--prtemca oob_tcp_dynamic_ipv4_ports LOW-HIGH` (from PRRTE 4.1, "
             "`prte_dynamic_ipv4_ports`) and `--mca btl_tcp_port_min_v4 LOW --mca btl_tcp_port_range_v4 COUNT`"}}},
      {.cause = Cause::gpu_init,
       .headline = "a GPU driver does not answer",
       .phases = {Phase::hardware_discovery},
       .meaning = "MPI and hwloc list the GPUs at start-up, even in a job that uses none. A wedged driver, or another "
                  "user's MPS daemon, blocks that call.",
       .confirm =
           "On that host, `timeout 10 nvidia-smi` or `timeout 10 clinfo` hangs too. Look at who owns /tmp/nvidia-mps.",
       .fixes = {{any,
                  "if the job needs no GPU, set `HWLOC_COMPONENTS=-opencl,-cuda,-nvml,-rsmi,-levelzero`; else run "
                  "without that host"},
                 {mpich, "set `MPIR_CVAR_ENABLE_GPU=0` if MPI is given no GPU buffers"},
                 {intel_mpi, "set `I_MPI_OFFLOAD=0` if MPI is given no GPU buffers"},
                 {cray_mpich, "set `MPICH_GPU_SUPPORT_ENABLED=0` if MPI is given no GPU buffers"}}},
      {.cause = Cause::hca_port_down,
       .headline = "the fabric port that a rank needs is not active",
       .phases = {Phase::fabric_init, Phase::connect},
       .meaning = "A port that is DOWN has no link: look at the cable and the switch. A port in INIT has a link, but "
                  "no subnet manager has given it a LID. An unused second port that is down is normal.",
       .confirm = "Run `ibstat` on that host, or read /sys/class/infiniband/*/ports/*/state.",
       .fixes = {{any, "run again without that host, and have its cable, switch port and subnet manager checked"},
                 {mvapich2, "or choose an active adapter with `MV2_IBA_HCA`"},
                 {mpich, "or choose an active port with `UCX_NET_DEVICES=DEVICE:PORT`"},
                 {open_mpi, "or choose an active port with `-x UCX_NET_DEVICES=DEVICE:PORT`"},
                 {intel_mpi, "or use TCP for now with `FI_PROVIDER=tcp`"}}},
      {.cause = Cause::loopback_address,
       .headline = "a host is given a loopback address for another host",
       .phases = {Phase::proxy_callback, Phase::connect},
       .meaning = "A name maps to 127.0.1.1, or a setting selects the interface `lo`. Whoever dials that address "
                  "reaches itself. In a job on one host this is normal.",
       .confirm = "Run `getent hosts NAME` on each host, and look for `lo` in the settings that choose an interface.",
       .fixes = {{any, "map each host's name to its real address in /etc/hosts, on every host"},
                 {mpich, "or name the real interface with `mpiexec -iface IFACE`"},
                 {intel_mpi, "name the real interface, not lo, in `FI_TCP_IFACE` and `I_MPI_HYDRA_IFACE`"},
                 {open_mpi, "name the real interface, not lo, in `--mca btl_tcp_if_include IFACE`"}}},
      {.cause = Cause::memlock_limit,
       .headline = "ranks may lock too little memory for the fabric",
       .phases = {Phase::fabric_init},
       .meaning =
           "RDMA queues and buffers must be locked in memory. Ranks inherit the limit from the daemon that starts "
           "them, and systemd ignores limits.conf for daemons. On a host with no HCA the limit does not matter.",
       .confirm = "Run `ulimit -l` through the launcher, as in `srun bash -c 'ulimit -l'`. A login shell may have "
                  "another limit.",
       .fixes =
           {{any, "put `ulimit -l unlimited` before the program; under Slurm, also try `srun --propagate=NONE`"},
            {any,
             "if that is refused, have `LimitMEMLOCK=infinity` set in the unit of slurmd or the scheduler's daemon"}}},
      {.cause = Cause::mtu_mismatch,
       .headline = "small packets reach a host and large ones do not",
       .phases = {Phase::proxy_callback, Phase::key_exchange, Phase::connect},
       .meaning = "Hosts send jumbo frames, and a switch port or host on the way drops them silently. Connections "
                  "open, and hang at the first long message.",
       .confirm =
           "`ping -M do -s 8972 HOST` fails where `ping HOST` works. `wireup-trace probe --connect` tries both sizes.",
       .fixes = {{any, "have one MTU set on all hosts and switch ports of that network"},
                 {any, "until then, run without that host"}}},
      {.cause = Cause::name_resolution,
       .headline = "a host name does not resolve, or resolves slowly",
       .phases = {Phase::launch, Phase::proxy_callback, Phase::fabric_init},
       .meaning = "The launcher must resolve each host, each daemon the launcher, and each rank its own host. A name "
                  "server that does not answer costs 10 s or more for every look-up, and start-up makes many.",
       .confirm = "On the host that the report names, run `time getent hosts NAME`.",
       .fixes = {{any,
                  "list all hosts, the launcher's too, in /etc/hosts everywhere, with `files` before `dns` in "
                  "/etc/nsswitch.conf"},
                 {mpich, "or have the launcher hand out an address with `mpiexec -iface IFACE`"},
                 {intel_mpi, "or have the launcher hand out an address with `I_MPI_HYDRA_IFACE=IFACE`"},
                 {open_mpi_4, "if only full names resolve, add `--mca orte_keep_fqdn_hostnames 1`"},
                 {open_mpi_5, "if only full names resolve, add `--prtemca prte_keep_fqdn_hostnames 1`"}}},
      {.cause = Cause::node_unresponsive,
       .headline = "a host does not answer",
       .phases = {Phase::launch},
       .meaning = "The host is down or cut off, or the scheduler's daemon on it hangs. It answers neither the launcher "
                  "nor anyone else.",
       .confirm = "Try `ssh HOST true` and, under Slurm, `scontrol show node HOST`.",
       .fixes = {{any, "run again without that host (in Slurm, `--exclude=HOST`), and tell its administrators"}}},
      {.cause = Cause::out_of_memory,
       .headline = "a process was killed at the job's memory limit",
       .phases = {Phase::before_init, Phase::shared_memory, Phase::fabric_init},
       .meaning =
           "The job's processes on a host needed more memory than the scheduler gave them, and the kernel killed "
           "one. Files in /dev/shm count too. The other ranks may wait for it for ever.",
       .confirm =
           "Under Slurm, `sacct -j JOB -o jobid,state,maxrss,reqmem` shows OUT_OF_MEMORY once the step has ended.",
       .fixes = {{any, "ask for more memory (in Slurm, `--mem` or `--mem-per-cpu`), or run fewer ranks on each host"},
                 {any, "if one rank reads all the input, give its host room for that"}}},
      {.cause = Cause::provider_unusable,
       .headline = "the transport that was chosen cannot work on a host",
       .phases = {Phase::fabric_init},
       .meaning = "libfabric, UCX or PSM was told, or chose, to use a device that the host lacks or cannot open. Every "
                  "rank of that host stops before it publishes an address.",
       .confirm = "On that host, compare `FI_PROVIDER`, `UCX_TLS` and `UCX_NET_DEVICES` with what `fi_info -l` and "
                  "`ucx_info -d` list.",
       .fixes = {{any, "ask only for devices that every host has, in `FI_PROVIDER`, `UCX_TLS` and `UCX_NET_DEVICES`"},
                 {mpich, "to get going over TCP, set `FI_PROVIDER=tcp` and `UCX_TLS=tcp,sm,self`"},
                 {intel_mpi, "to get going over TCP, set `FI_PROVIDER=tcp`"},
                 {open_mpi, "to get going over TCP, use `--mca pml ob1 --mca btl self,vader,tcp`"},
                 {cray_mpich, "for a step on one Slingshot host, use `srun --network=single_node_vni`"}}},
      {.cause = Cause::roce_address,
       .headline = "the RoCE address in use has no path to the peer",
       .phases = {Phase::connect},
       .meaning = "A RoCE port has a GID for each IP address and protocol version. If the chosen index means another "
                  "subnet or version on one host, the device opens and no connection comes up, though TCP works.",
       .confirm = "Compare `show_gids`, or /sys/class/infiniband/*/ports/*/gids, on both hosts.",
       .fixes = {{any,
                  "choose a device and GID that are on one subnet everywhere, with `UCX_NET_DEVICES` and "
                  "`UCX_IB_GID_INDEX`"},
                 {mvapich2, "set `MV2_DEFAULT_GID_INDEX` to that index"},
                 {intel_mpi, "with the verbs provider, set `FI_VERBS_IFACE` and `FI_VERBS_GID_IDX`"}}},
      {.cause = Cause::shm_unusable,
       .headline = "/dev/shm is full, too small or not writable",
       .phases = {Phase::shared_memory},
       .meaning = "Ranks of one host talk through files in /dev/shm. The files are sparse, so creating one succeeds "
                  "and a later write raises SIGBUS. Docker gives a container 64 MiB. When the ranks die, the other "
                  "hosts may wait for ever.",
       .confirm = "Run `df -h /dev/shm` and `ls -l /dev/shm` on that host, inside the job's container if it has one.",
       .fixes = {{any, "free /dev/shm or have it remounted larger and writable; in Docker, use `--shm-size`"},
                 {mpich, "or do without it, at a cost in speed: `MPIR_CVAR_NO_LOCAL=1 UCX_TLS=^posix`"},
                 {intel_mpi, "or do without it, at a cost in speed: `I_MPI_FABRICS=ofi`"},
                 {open_mpi_4, "or use another directory with `--mca btl_vader_backing_directory DIR`"},
                 {open_mpi_5, "or use another directory with `--mca btl_sm_backing_directory DIR`"}}},
      {.cause = Cause::tmpdir_unusable,
       .headline = "the temporary directory cannot be used",
       .phases = {Phase::launch, Phase::pmi_init},
       .meaning = "Open MPI and PMIx keep sockets and shared files under TMPDIR. It may be full, not writable, on a "
                  "network file system that is slow or hangs, or have too long a path for a socket.",
       .confirm = "Run `df -hT \"${TMPDIR:-/tmp}\"` and `mktemp` on that host.",
       .fixes = {{any, "set `TMPDIR` to a short, local, writable directory"},
                 {open_mpi_4, "or move only Open MPI's files with `--mca orte_tmpdir_base DIR`"},
                 {open_mpi_5, "or move only Open MPI's files with `--prtemca prte_tmpdir_base DIR`"}}},
      {.cause = Cause::wrong_interface,
       .headline = "peers are dialled on a network that does not lead to them",
       .phases = {Phase::proxy_callback, Phase::connect},
       .meaning = "The library chose a bridge, tunnel or private network such as docker0. MPI_Init often returns, and "
                  "the first message hangs. With a firewall, by contrast, the address is right.",
       .confirm = "`ip -br address` on two hosts shows the same address, or a subnet that does not join them.",
       .fixes = {{any, "make the library use the network that joins the hosts"},
                 {mpich, "set `UCX_NET_DEVICES=IFACE` (`FI_TCP_IFACE` with libfabric), and use `mpiexec -iface IFACE`"},
                 {intel_mpi, "set `FI_TCP_IFACE=IFACE` and `I_MPI_HYDRA_IFACE=IFACE`"},
                 {open_mpi_4, "use `--mca btl_tcp_if_include IFACE --mca oob_tcp_if_include IFACE`"},
                 {open_mpi_5, "use `--mca btl_tcp_if_include IFACE --prtemca prte_if_include IFACE`"}}},
      {.cause = Cause::x11_probe_hang,
       .headline = "hwloc waits for an X11 display that never answers",
       .phases = {Phase::hardware_discovery},
       .meaning =
           "hwloc's GL plug-in looks for GPUs on displays :0 to :9, whether or not DISPLAY is set. It waits for ever "
           "if something that is no X server listens on a port from 6000 to 6009, as TensorBoard does on 6006.",
       .confirm = "`ss -tlnp | grep ':600[0-9]'` and `ss -xlp | grep X11-unix` show the listener. `lstopo-no-graphics` "
                  "hangs too.",
       .fixes = {{any, "set `HWLOC_COMPONENTS=-gl` for the launcher and the ranks"},
                 {any, "or end the listener, or move it off ports 6000 to 6009"}}},
  };
}

}  // namespace wireup
