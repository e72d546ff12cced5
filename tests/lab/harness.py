"""One cluster: commands on its hosts, jobs, and wireup-trace, all run as an ordinary user."""

import contextlib
import functools
import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .compiled import compiled
from .jobs import Job, Process
from .schema import validated
from .stacks import Launch
from .support import BUILD, HERE, IN_GUEST, SLOWNESS, Unavailable, eventually, has_sanitizer_report, require

UID = 4242  # of mpiuser, as the cluster script makes it

Command = str | Sequence[object]  # a line for bash, or the words of a command
Environment = Mapping[str, str] | None


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    stderr: str

    @functools.cached_property
    def json(self) -> Any:
        assert self.stdout, f"no output; status {self.status}: {self.stderr}"
        return validated(json.loads(self.stdout))

    @property
    def verdict(self) -> Any:
        return self.json["verdict"]


@functools.cache
def _obstacle() -> str:
    if os.geteuid() != 0:
        return "the lab needs root, to make its hosts out of namespaces"
    trial = subprocess.run(["unshare", "--net", "--mount", "--pid", "--fork", "true"], capture_output=True, text=True)
    return f"the lab cannot make namespaces here: {trial.stderr.strip()}" if trial.returncode else ""


def _words(command: Command, env: Environment) -> list[str]:
    words = ["bash", "-ec", command] if isinstance(command, str) else [str(word) for word in command]
    return ["env", *(f"{name}={value}" for name, value in env.items()), *words] if env else words


class Lab:
    """The hosts login and node1..nodeN, up inside a `with` block and for `ttl` seconds at most."""

    def __init__(self, nodes: int = 2, slurm: bool = False, ttl: int = 300) -> None:
        if _obstacle():
            raise Unavailable(_obstacle())
        require("ip", "nft", "sshd", "ssh")
        self.nodes = [f"node{number}" for number in range(1, nodes + 1)]
        self.hosts = ["login", *self.nodes]
        # In the guest, Slurm may give a job a /tmp of its own.
        self.directory = Path(tempfile.mkdtemp(prefix="wireup-lab.", dir="/home" if IN_GUEST else "/tmp"))
        self.home = self.directory / "home"  # Every host has it at this path, and commands start in it.
        self.jobs: list[Job] = []
        self._wants_slurm = slurm
        self._has_slurm = False
        self._environment = {**os.environ, "LAB_DIR": str(self.directory), "LAB_TTL": str(SLOWNESS * ttl)}

    def __enter__(self) -> "Lab":
        with contextlib.ExitStack() as undo:
            undo.push(self)
            self._cluster("up", str(len(self.nodes)))
            for file in (BUILD / "wireup-trace", BUILD / "libwireup-trace-recorder.so"):
                if file.is_file():
                    self.install(file)
            if self._wants_slurm:
                self.start_slurm()
            undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        # nsenter stops when its command does, and a host cannot end until nsenter has reaped that command.
        for job in self.jobs:
            if job.running:
                os.killpg(job.client.pid, signal.SIGCONT)
        if IN_GUEST:  # It is about to be switched off, and a process on a dead NFS mount could not be ended.
            return
        self._cluster("down")
        for job in self.jobs:
            job.wait()
        reports = self.sanitizer_reports()
        shutil.rmtree(self.directory)
        assert not reports, reports

    def sanitizer_reports(self) -> str:
        """The faults that a sanitized build of the product has found in itself, on any host."""
        texts = (file.read_text(errors="replace") for file in self.home.glob("sanitizer-report.*"))
        return "".join(filter(has_sanitizer_report, texts))

    def _cluster(self, *arguments: str) -> None:
        subprocess.run([HERE / "cluster", *arguments], env=self._environment, stdin=subprocess.DEVNULL, check=True)

    def start_slurm(self) -> None:
        if not self._has_slurm:
            require("munged", "slurmctld", "slurmd", "srun")
            self._cluster("slurm")
            self._has_slurm = True

    # Files

    def install(self, file: Path) -> str:
        """Copies a file into the user's home, once, and returns its path there."""
        copy = self.home / file.name
        if not copy.exists():
            shutil.copy(file, copy)
            copy.chmod(copy.stat().st_mode | 0o055)
        return str(copy)

    def program(self, name: str | Path, stack: str = "", flags: tuple[str, ...] = ()) -> str:
        """Installs programs/NAME.c, built with the stack if it is an MPI program, and returns its path."""
        return self.install(compiled(name, stack, flags))

    def script(self, name: str, body: str) -> str:
        """Writes a shell script into the user's home, and returns its path."""
        (self.home / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.home / name).chmod(0o755)
        return str(self.home / name)

    # Commands

    def command(self, command: Command, host: str = "login", env: Environment = None, root: bool = False) -> list[str]:
        """The words that run a command on a host, for a caller that needs its own pipes or terminal."""
        entry = ["env", f"LAB_DIR={self.directory}", str(HERE / "cluster"), "on", host]
        return [*entry, *(["--root"] if root else []), *_words(command, env)]

    def run(self, command: Command, host: str = "login", env: Environment = None, *, root: bool = False,
            stdin: str = "", timeout: float = 90, check: bool = False) -> Outcome:
        """Runs a command to its end."""
        done = subprocess.run(self.command(command, host, env, root), input=stdin, capture_output=True, text=True,
                              errors="replace", timeout=timeout)
        assert not (check and done.returncode), f"{command} on {host}: status {done.returncode}: {done.stderr}"
        return Outcome(done.returncode, done.stdout, done.stderr)

    def root(self, host: str, command: Command) -> str:
        """Changes a host, or the "switch" between them. The command must succeed."""
        return self.run(command, host, root=True, check=True).stdout

    def start(self, command: Command, host: str = "login", env: Environment = None, root: bool = False) -> Job:
        """Starts a command in the background."""
        log, pid_file = (self.home / f"job{len(self.jobs) + 1}.{suffix}" for suffix in ("out", "pid"))
        log.touch()
        os.chown(log, UID, UID)
        words = _words(command, env)
        announced = ["sh", "-c", f'echo $$ >{pid_file}; exec "$@" >>{log} 2>&1', "sh", *words]
        client = subprocess.Popen(self.command(announced, host, root=root), stdin=subprocess.DEVNULL,
                                  stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
        pid = eventually(lambda: pid_file.exists() and pid_file.read_text(), f"{words} to start")
        self.jobs.append(Job(shlex.join(words), log, client, int(pid), host=host))
        return self.jobs[-1]

    # Jobs

    def submit(self, command: Command, env: Environment = None) -> Job:
        """Starts an srun, salloc or `sbatch --wait`, and learns its job's id."""
        self.start_slurm()

        def ids() -> set[str]:
            return set(self.run(["squeue", "--noheader", "--states=all", "--format=%F"]).stdout.split())

        before = ids()
        job = self.start(command, env=env)
        job.slurm_id = min(eventually(lambda: ids() - before, f"a job from {job.command}"), key=int)
        return job

    def run_in_batch(self, shape: Sequence[str], line: Sequence[str], env: Environment = None) -> Job:
        """Submits one command line with sbatch, and waits until the job has left the queue."""
        output = [f"--output={self.home}/job{len(self.jobs) + 1}.out", "--open-mode=append"]
        job = self.submit(["sbatch", "--quiet", "--wait", *shape, *output, "--wrap", shlex.join(line)], env)
        queued = ["squeue", "--noheader", "--states=pending,configuring", f"--jobs={job.slurm_id}"]
        eventually(lambda: not self.run(queued).stdout, f"job {job.id} to leave the queue")
        return job

    def launch_line(self, how: str, program: str | Path, *arguments: object, nodes: int = 2, per_node: int = 2,
                    prefix: Sequence[str] = (), options: Sequence[str] = (), wrapper: Sequence[str] = (),
                    env: Environment = None) -> list[str]:
        """PREFIX LAUNCHER OPTIONS WRAPPER PROGRAM ARGUMENTS. See Launch for `how`; a "/path" is not built."""
        launch = Launch.parse(how)
        if launch.uses_slurm:
            self.start_slurm()
        ready = isinstance(program, str) and "/" in program
        path = program if ready else self.program(program, launch.stack.name)
        line = [*prefix, *launch.launcher(nodes, per_node), *options, *wrapper, path, *arguments]
        return _words(line, {**launch.environment(), **(env or {})})

    def launch(self, how: str, program: str | Path, *arguments: object, nodes: int = 2, per_node: int = 2,
               **details: Any) -> Job:
        """Starts launch_line() in the background, inside the allocation that `how` names."""
        launch = Launch.parse(how)
        line = self.launch_line(how, program, *arguments, nodes=nodes, per_node=per_node, **details)
        shape = [f"--nodes={nodes}", f"--ntasks-per-node={per_node}"]
        if launch.allocator == "sbatch":
            return self.run_in_batch(shape, line)
        if launch.allocator == "salloc":
            return self.submit(["salloc", "--quiet", *shape, *line])
        return self.submit(line) if launch.uses_slurm else self.start(line)

    def proc(self, host: str) -> Path:
        """The host's /proc, as seen from outside."""
        return Path("/proc", (self.directory / "run" / host).read_text().split()[0], "root/proc")

    def processes(self) -> Iterator[Process]:
        """The user's processes on all hosts, read without entering a host or using the product."""
        for host in self.hosts:
            for folder in self.proc(host).glob("[0-9]*"):
                with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                    if f"Uid:\t{UID}" in (folder / "status").read_text():  # A non-dumpable one's files are root's.
                        yield Process.read(host, folder)

    def rank(self, number: int) -> Process:
        """The newest process that has this rank in its environment."""
        return max((process for process in self.processes() if process.rank == number), key=lambda p: p.pid)

    def settle(self, ranks: int = 0, quiet: float = 1, timeout: float = 90) -> None:
        """Waits until `ranks` ranks exist and the jobs have got as far as they will.

        That is when no process has started, ended, or changed its size or threads for `quiet` seconds. On a busy
        machine that proves nothing of a process that waits for a CPU, so those must also have run for a while.
        """
        shape: object = None
        since = 0.0
        ticks_then: dict[tuple[str, int], int] = {}

        def is_still() -> bool:
            nonlocal shape, since, ticks_then
            now = list(self.processes())
            shape_now = {(p.host, p.pid, p.name, p.threads, p.size) for p in now}
            if shape_now != shape or len({p.rank for p in now} - {None}) < ranks:
                shape, since, ticks_then = shape_now, time.monotonic(), {(p.host, p.pid): p.cpu_ticks for p in now}
            age = time.monotonic() - since
            starved = any(p.state in "RD" and p.cpu_ticks - ticks_then[p.host, p.pid] < 15 for p in now)
            return age > SLOWNESS * (5 * quiet if starved else quiet)

        eventually(is_still, "the job to settle", timeout)

    # The product

    @property
    def product(self) -> str:
        return str(self.home / "wireup-trace")

    def trace(self, *arguments: object, **details: Any) -> Outcome:
        """Runs wireup-trace; `details` are those of run()."""
        return self.run([self.product, *arguments], **details)

    def attach(self, job: Job | str, *arguments: object, **details: Any) -> Outcome:
        """Runs `attach --format json`, with short waits unless the arguments set them."""
        defaults = {"--format": "json", "--stall-timeout": "1", "--interval": "0.3"}
        options = [word for option in defaults.items() if option[0] not in arguments for word in option]
        return self.trace("attach", job if isinstance(job, str) else job.id, *options, *arguments, **details)
