"""The MPI installations, and the command lines that launch a job with each."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .support import ROOT, Unavailable, require

CONDA_STACKS = Path(os.environ.get("WIREUP_MPI_DIR", "/opt/wireup-trace-mpi"))


@dataclass(frozen=True)
class Stack:
    name: str
    title: str
    launcher: str  # hydra, intel or ompi: whose options its mpiexec takes
    debian: str = ""  # the suffix of Debian's commands; other stacks come from conda-forge

    @property
    def prefix(self) -> Path:
        return CONDA_STACKS / self.name

    @property
    def mpiexec(self) -> str:
        self.require()
        command = "mpirun" if self.launcher == "ompi" else "mpiexec"
        return f"{command}.{self.debian}" if self.debian else str(self.prefix / "bin" / command)

    def require(self) -> None:
        if self.debian:
            require(f"mpiexec.{self.debian}", f"mpicc.{self.debian}")
        elif not (self.prefix / "bin/mpiexec").exists():
            raise Unavailable(f"{self.title} is not in {self.prefix} (scripts/test installs it, given micromamba)")

    def compiler(self, source: Path) -> list[str]:
        self.require()
        if self.debian:
            return [f"{'mpifort' if source.suffix == '.f90' else 'mpicc'}.{self.debian}", str(source)]
        # Intel's runtime has no headers, and shares MPICH's ABI.
        headers = pkg_config("--cflags-only-I", "mpich") if self.name == "impi" else [f"-I{self.prefix}/include"]
        return ["gcc", *headers, str(source), f"-L{self.prefix}/lib", f"-Wl,-rpath,{self.prefix}/lib", "-lmpi"]


STACKS = {
    stack.name: stack
    for stack in (
        Stack("mpich3", "MPICH 3", "hydra"),
        Stack("mpich4", "MPICH 4", "hydra", debian="mpich"),
        Stack("mpich5", "MPICH 5", "hydra"),
        Stack("mvapich", "MVAPICH", "hydra"),
        Stack("impi", "Intel MPI", "intel"),
        Stack("ompi4", "Open MPI 4", "ompi", debian="openmpi"),
        Stack("ompi5", "Open MPI 5", "ompi"),
    )
}

# Those of `scripts/install-packages conda-all`, such as mpich-4.2.1.
RELEASES = {
    f"{name}-{version}": Stack(f"{name}-{version}", f"{title} {version}", launcher)
    for name, title, launcher in (("mpich", "MPICH", "hydra"), ("openmpi", "Open MPI", "ompi"))
    for version in re.findall(rf"(?<= ){name}=(\S+)", (ROOT / "scripts/packages.txt").read_text())
}


def stack_named(name: str) -> Stack:
    return STACKS.get(name) or RELEASES[name]


def pkg_config(*arguments: str) -> list[str]:
    done = subprocess.run(["pkg-config", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise Unavailable(f"the development files of {arguments[-1]} are not installed")
    return done.stdout.split()


@dataclass(frozen=True)
class Launch:
    """A way to start a job, written STACK[+pmi2|+pmix|+none][+sbatch|+salloc].

    "mpich4" is its mpiexec over ssh, "ompi4+pmix" is srun --mpi=pmix, and "impi+sbatch" is mpiexec in a batch job.
    """

    stack: Stack
    plugin: str = ""  # of srun, if srun starts the ranks
    allocator: str = ""

    @staticmethod
    def parse(text: str) -> "Launch":
        name, *rest = text.split("+")
        allocator = rest.pop() if rest and rest[-1] in ("sbatch", "salloc") else ""
        plugin = rest.pop() if rest and rest[-1] in ("pmi2", "pmix", "none") else ""
        if rest or name not in STACKS | RELEASES:
            raise ValueError(f"'{text}' is not STACK[+pmi2|+pmix|+none][+sbatch|+salloc]; stacks: {', '.join(STACKS)}")
        return Launch(stack_named(name), plugin, allocator)

    @property
    def uses_slurm(self) -> bool:
        return bool(self.plugin or self.allocator)

    def environment(self) -> dict[str, str]:
        if (self.stack.name, self.plugin) == ("impi", "pmi2"):
            return {"I_MPI_PMI_LIBRARY": "/usr/lib/x86_64-linux-gnu/libpmi2.so.0"}
        if (self.stack.name, self.plugin) == ("ompi5", "pmix"):
            return {"PMIX_MCA_psec": "native"}  # Its PMIx has no munge component, and would warn.
        return {}

    def launcher(self, nodes: int = 2, per_node: int = 2) -> list[str]:
        """The words before the program. Ranks fill node1 first."""
        if self.plugin:
            return ["srun", f"--mpi={self.plugin}", f"--nodes={nodes}", f"--ntasks-per-node={per_node}"]
        names = [f"node{number}" for number in range(1, nodes + 1)]
        slots = ",".join(f"{name}:{per_node}" for name in names)
        placement = {
            "hydra": ["-hosts", slots],
            "intel": ["-hosts", ",".join(names), "-ppn", str(per_node)],
            "ompi": ["-H", slots],
        }[self.stack.launcher]
        # Open MPI 5 refuses to bind more ranks than a host has cores.
        binding = ["--bind-to", "none"] if self.stack.launcher == "ompi" and per_node > 2 else []
        return [self.stack.mpiexec, *([] if self.allocator else placement), *binding, "-n", str(nodes * per_node)]
