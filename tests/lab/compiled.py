"""Builds test programs on first use, and keeps them in the build directory."""

import fcntl
import hashlib
import subprocess
from pathlib import Path

from .stacks import pkg_config, stack_named
from .support import BUILD, HERE

# A program that includes the header is linked with the pkg-config package.
PACKAGES = {"<pmix.h>": "pmix", "<seccomp.h>": "libseccomp"}


def compiled(name: str | Path, stack: str = "", flags: tuple[str, ...] = ()) -> Path:
    """Builds programs/NAME[.c], or the source at a path. An MPI program becomes NAME.STACK, and libNAME.c a library."""
    source = name if isinstance(name, Path) else HERE / "programs" / (name if "." in name else f"{name}.c")
    text = source.read_text()
    uses_mpi = "<mpi.h>" in text or source.suffix == ".f90"
    command = [*(stack_named(stack).compiler(source) if uses_mpi else ["gcc", str(source)]), "-g", "-pthread", *flags]
    for header, package in PACKAGES.items():
        if header in text:
            command += pkg_config("--cflags", "--libs", package)
    output = f"{source.stem}.{stack}" if uses_mpi else source.stem
    if source.stem.startswith("lib"):
        command += ["-shared", "-fPIC", f"-Wl,-soname,{output}.so"]
        output += ".so"

    headers = [header.read_text() for header in sorted(source.parent.glob("*.h"))]
    folder = BUILD / "lab" / hashlib.sha256(repr((command, text, headers)).encode()).hexdigest()[:16]
    if (folder / output).exists():  # The guest cannot write here, nor would it compile in good time.
        return folder / output
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Tests run side by side.
        if not (folder / output).exists():
            subprocess.run([*command, "-o", "partial"], cwd=folder, check=True)
            (folder / "partial").rename(folder / output)
    return folder / output
