// What was observed of one process. Here and in the rest of the model, an empty string or optional means "not
// known", and a time is in seconds since Capture::started_at.
#pragma once

#include "base/deadline.h"
#include "base/ids.h"
#include "model/reflect.h"
#include "model/table.h"

namespace wireup {

// The ranks that were started together. Spawned jobs and concurrent steps each have a rank 0.
struct World {
  std::string name;
  std::optional<std::int32_t> size;
  std::optional<Id<World>> parent;  // the world that spawned it
  std::string step;                 // the scheduler's step, such as "4711.0"
  WIREUP_FIELDS(name, size, parent, step)
};
using WorldId = Id<World>;

struct Frame {
  std::string function;                 // demangled
  std::string module;                   // the file's base name
  std::optional<std::uint64_t> offset;  // in the module
  std::string file;
  std::optional<std::int32_t> line;
  // The name comes from a string that a stripped function refers to, or the frame was found by a search of the stack.
  bool inferred = false;
  WIREUP_FIELDS(function, module, offset, file, line, inferred)
  auto operator<=>(const Frame&) const = default;
};
using Stack = std::vector<Frame>;  // innermost frame first

struct PythonFrame {
  std::string function;  // without its class, as in a traceback; "<module>" for a file's top level
  std::string file;
  std::optional<std::int32_t> line;
  bool in_library = false;  // in the standard library or an installed package, and so not the user's own
  // Native code called this frame. It and the frames inside it, up to the next entry frame, correspond to one native
  // call of _PyEval_EvalFrameDefault.
  bool entry = false;
  WIREUP_FIELDS(function, file, line, in_library, entry)
  auto operator<=>(const PythonFrame&) const = default;
};
using PythonStack = std::vector<PythonFrame>;  // innermost frame first

// What a thread waits on. `lock` is a file lock, `thread` is a join, and `loader` is a lock of the dynamic loader.
// `gil` is Python's global interpreter lock, and `import_lock` is held by a Python thread while it imports a module.
WIREUP_ENUM(WaitTarget, none, pmi, file, fifo, pipe, socket, terminal, device, lock, child, thread, mutex, loader,
            semaphore, gil, import_lock)

// The system call in which a thread sleeps.
struct Wait {
  std::string syscall;
  std::string kernel_function;  // wchan
  WaitTarget target = WaitTarget::none;
  std::optional<std::int32_t> fd;
  std::string path;  // of the file, or the socket's peer as "address:port" or a path
  bool writing = false;
  // The processes that can end the wait: the lock's holder, the other end of the pipe, or the child. Each is among the
  // capture's processes. The list is empty if the host was searched and has none, and absent if it was not searched.
  std::optional<std::vector<Pid>> holders;
  std::optional<Tid> thread;  // the thread of the same process that is being joined, or that holds the lock
  std::optional<bool> timed;  // Whether the wait ends by itself, as a sleep or a poll with a time-out does.
  WIREUP_FIELDS(syscall, kernel_function, target, fd, path, writing, holders, thread, timed)
  auto operator<=>(const Wait&) const = default;
};

WIREUP_ENUM(RunState, unseen, absent, running, sleeping, uninterruptible, stopped, traced, frozen, zombie)

struct Thread {
  Tid tid{};
  RunState state = RunState::unseen;             // in the last sample that saw it, as are name and cpus
  std::vector<std::optional<Id<Stack>>> stacks;  // one for each sample
  std::optional<Id<Wait>> wait;
  std::optional<Id<std::string>> name;  // in Capture::labels
  std::optional<Id<std::string>> cpus;  // its binding, such as "0-3,8", in Capture::labels
  // One for each sample, like `stacks`; empty if no sample saw the thread run Python.
  std::vector<std::optional<Id<PythonStack>>> python_stacks;
  WIREUP_FIELDS(tid, state, stacks, wait, name, cpus, python_stacks)
};

WIREUP_ENUM(MpiFamily, unknown, mpich, mvapich, intel_mpi, cray_mpich, open_mpi, pytorch)

struct Library {
  std::string path;
  std::string identity;  // the build id, or else the file's size
  WIREUP_FIELDS(path, identity)
  auto operator<=>(const Library&) const = default;
};

// What a process runs, and under which settings. Ranks that are alike in this share one Program.
struct Program {
  std::string name;  // as ps shows it
  std::string executable;
  std::vector<std::string> command;
  std::string directory;
  std::optional<bool> mpi_loaded;  // An MPI or PMI library is mapped or linked in.
  MpiFamily mpi_family = MpiFamily::unknown;
  std::string mpi_version;
  std::vector<Library> libraries;                  // MPI, PMI and fabric libraries only
  std::map<std::string, std::string> environment;  // only what model/environment.h allows
  std::map<std::string, std::uint64_t> limits;     // as proc::read_limits gives them
  std::vector<std::string> devices;                // the open device files, except common ones such as /dev/null
  std::optional<std::string> torch_version;        // if it has loaded PyTorch
  WIREUP_FIELDS(name, executable, command, directory, mpi_loaded, mpi_family, mpi_version, libraries, environment,
                limits, devices, torch_version)
  auto operator<=>(const Program&) const = default;
};

// A host, by name or address, and a port.
struct Endpoint {
  std::string host;
  std::uint16_t port = 0;
  WIREUP_FIELDS(host, port)
  auto operator<=>(const Endpoint&) const = default;
};

WIREUP_ENUM(SocketState, other, listen, syn_sent, established, close_wait, udp)

// A TCP or UDP socket. One that a process inherited from its parent is listed for the parent only.
struct Socket {
  std::int32_t fd = -1;
  SocketState state = SocketState::other;
  Endpoint local;
  Endpoint peer;
  std::uint32_t receive_queue = 0;  // for a listener, connections that it has not accepted
  std::uint32_t send_queue = 0;
  std::uint32_t retransmits = 0;  // time-outs since the last acknowledgement
  std::uint32_t mss = 0;
  std::uint64_t bytes_sent = 0;  // and acknowledged
  std::uint64_t bytes_received = 0;
  bool inferred = false;  // The kernel does not say which process owns the socket, and this process is the likeliest.
  // Only for a socket of PyTorch's store: it has been listening, or idle, at least since this time.
  std::optional<Seconds> still_since;
  WIREUP_FIELDS(fd, state, local, peer, receive_queue, send_queue, retransmits, mss, bytes_sent, bytes_received,
                inferred, still_since)
};

// A count of a process's RDMA queue pairs that have the same port, type and state.
struct QueuePairs {
  std::string port;   // "mlx5_0:1"
  std::string type;   // "RC", "UD"
  std::string state;  // "INIT" until it has a peer, then "RTR" and "RTS"; "ERR"
  std::uint32_t count = 0;
  std::optional<Seconds> since;  // the first sample that had this count
  WIREUP_FIELDS(port, type, state, count, since)
};

// How far MPI_Init has got, by the MPI library's own variable. MPICH's variable can only say `not_finished`; Open MPI's
// distinguishes `not_called` from `inside`.
WIREUP_ENUM(InitState, unknown, not_called, inside, not_finished, finished)

// The state of a rank's connection to its PMI or PMIx server.
//   none: the rank's environment names no server.
//   offered: the environment gives an address, but the rank has not connected to it.
//   open: the rank is connected. A PMI_FD is inherited, so it is open from the start.
//   lost: PMI_FD is not a socket, or the socket's other end is gone.
WIREUP_ENUM(ChannelState, unknown, none, offered, open, lost)

// A process in one sample. `unseen`: its host did not answer. `absent`: it had not started, or had gone.
struct ProcessState {
  RunState run = RunState::unseen;  // of the main thread
  InitState init = InitState::unknown;
  ChannelState channel = ChannelState::unknown;
  bool advances = false;         // Since the previous sample, the process has read or written further in its data.
  bool init_inferred = false;    // `init` follows from its libraries or traffic, and was not read from its memory.
  std::optional<Id<Wait>> wait;  // of the main thread
  float cpu_time = 0;            // seconds used so far
  WIREUP_FIELDS(run, init, channel, wait, cpu_time, advances, init_inferred)

  bool is_alive() const { return run != RunState::unseen && run != RunState::absent && run != RunState::zombie; }
};

// What a process did between two samples.
//   call: entered or left an MPI call.
//   messages: passed data through its shared memory or connections.
//   data: read or wrote further in its data.
//   work: used the CPU outside MPI.
//   woken: woke up outside MPI, but did nothing else that can be seen.
WIREUP_ENUM(Change, none, woken, work, data, messages, call)

// How long a process has been unchanged. Its agent compares each sample with the previous one.
struct Stillness {
  Change last_change = Change::none;
  // Messages could have passed unseen: its fabric's port is busy or has no counters,
  // or its shared memory was not compared.
  bool hides_messages = false;
  std::uint16_t samples = 1;  // how many samples in a row were equal, up to the last one
  float seconds = 0;          // from the first of those samples to the last
  // The CPU time that its threads inside MPI calls got in that period.
  // A rank that was never scheduled cannot have moved.
  float cpu_time = 0;
  std::uint32_t turns = 0;         // how often those threads were scheduled
  std::uint32_t resident_mib = 0;  // Its memory size, which limits how much local work one MPI call can have to do.
  WIREUP_FIELDS(last_change, hides_messages, samples, seconds, cpu_time, turns, resident_mib)
};

WIREUP_ENUM(ChannelKind, descriptor, port, pmix)  // PMI_FD, PMI_PORT, PMIX_SERVER_URI

// Details of a rank's connection to its PMI server, from the last sample that saw the connection.
struct Channel {
  ChannelKind kind = ChannelKind::descriptor;
  std::optional<std::int32_t> fd;
  std::optional<Pid> server;
  std::uint32_t unread_by_server = 0;       // bytes
  std::optional<std::uint32_t> bytes_sent;  // TCP only
  std::optional<std::uint32_t> bytes_received;
  std::optional<Seconds> quiet_since;  // No byte has passed since this time. The silence may have begun earlier.
  WIREUP_FIELDS(kind, fd, server, unread_by_server, bytes_sent, bytes_received, quiet_since)
};

// A count of equal system calls that a process made during `attach --follow`.
struct CallCount {
  std::string syscall;
  std::string path;
  std::string error;  // "No such file or directory"; "" if it succeeded
  std::uint32_t count = 0;
  WIREUP_FIELDS(syscall, path, error, count)
};

WIREUP_ENUM(Role, other, launcher, proxy, rank)

// Why a process that is no launcher, proxy or rank belongs in the capture.
//   remote_shell: an ssh or rsh that starts a proxy.   step_client: an srun that does.
//   login_shell: the far end of a remote shell, not yet at the proxy.
//   wrapper: it stands between a proxy and a rank.     child: any other descendant.
//   script: a batch script, or a shell in an allocation.
//   outsider: not the job's, but a process of the job waits for it.
WIREUP_ENUM(Relation, none, remote_shell, step_client, login_shell, wrapper, child, script, outsider)

struct Exit {
  std::optional<std::int32_t> code;
  std::optional<std::int32_t> signal;
  std::optional<Seconds> time;
  WIREUP_FIELDS(code, signal, time)
};

// How a torchrun or a PyTorch worker was told to find the others.
struct Rendezvous {
  std::optional<Endpoint> store;     // not known where they meet through a file or etcd
  std::optional<std::int32_t> size;  // for a torchrun, the minimum number of nodes; for a worker, the world size
  // The node rank of a static torchrun; or a worker's rank in PyTorch, if that differs from its launcher's.
  std::optional<std::int32_t> number;
  std::string id;  // the rendezvous id, which separates the jobs that share one store
  WIREUP_FIELDS(store, size, number, id)
  auto operator<=>(const Rendezvous&) const = default;
};

// What a process's command line and environment say of its part in the launch.
struct LaunchPart {
  // The launcher's address, as given to this proxy or to the proxy that this remote shell starts.
  std::optional<Endpoint> calls_back_to;
  std::vector<std::string> target_hosts;   // where a launcher, remote shell or step client starts processes
  std::optional<std::int32_t> job_size;    // the ranks that a launcher was asked for
  std::optional<std::int32_t> local_size;  // how many ranks of this rank's world should be on its host
  std::optional<Rendezvous> rendezvous;    // every torchrun has one, even if it is empty
  WIREUP_FIELDS(calls_back_to, target_hosts, job_size, local_size, rendezvous)
  auto operator<=>(const LaunchPart&) const = default;
};

struct Process {
  std::string host;
  std::optional<Pid> pid;  // Logs do not always tell.
  std::optional<Pid> parent;
  Role role = Role::other;
  Relation relation = Relation::none;
  std::optional<WorldId> world;  // `world` and `rank` are also set for a rank's wrappers and children.
  std::optional<Rank> rank;
  bool rank_inferred = false;  // `rank` was not read: it is the only number that no other process has.
  std::optional<Id<Program>> program;
  std::optional<Id<LaunchPart>> launch;
  std::optional<Seconds> started;
  std::optional<Exit> exit;
  std::optional<Pid> tracer;
  std::optional<std::int32_t> open_files;
  std::optional<std::int32_t> line;  // where a log shows it
  std::optional<Channel> channel;
  // Absent for launchers and proxies, and if the last samples could not be compared.
  std::optional<Stillness> stillness;
  std::vector<ProcessState> states;     // one for each sample
  std::vector<Thread> threads;          // the main thread first
  std::vector<Socket> sockets;          // from the last sample that saw it
  std::vector<QueuePairs> queue_pairs;  // also from the last sample that saw it
  std::vector<CallCount> calls;         // only with --follow; the most frequent first
  WIREUP_FIELDS(host, pid, parent, role, relation, world, rank, program, launch, started, exit, tracer, open_files,
                line, channel, states, threads, sockets, queue_pairs, calls, rank_inferred, stillness)

  // In the last sample; `unseen` if the capture has no samples.
  ProcessState state() const { return states.empty() ? ProcessState{} : states.back(); }
};

}  // namespace wireup
