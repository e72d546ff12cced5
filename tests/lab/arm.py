"""An emulated Arm host with Debian's MPIs, which a test reaches by ssh as an ordinary user."""

import os
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .support import HERE, ROOT, eventually, require

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "wireup-trace"
COMPILER = CACHE / "toolchain-aarch64/bin/aarch64-conda-linux-gnu-gcc"  # scripts/package installs it.

# Debian 13 signs return addresses in all its libraries, and has a kernel with pages of 16 KiB.
KERNELS = {"bookworm": "linux-image-arm64", "trixie": "linux-image-arm64-16k"}
MPI_LIBRARIES = {"mpich": "libmpich.so.12", "openmpi": "libmpi.so.40"}
# Runs a command on this machine under the id of the guest's user, with no other rights than the caller's.
AS_GUEST_USER = ["unshare", "--map-user=65534", "--map-group=65534"]


class ArmGuest:
    def __init__(self, root: Path, share: Path, port: int) -> None:
        self.root = root
        self.share = share  # The guest has it as /share.
        self.ssh = ["ssh", "-F", str(share / "ssh_config"), "-p", str(port), "-l", "mpiuser", "127.0.0.1"]

    def run(self, command: str, timeout: float = 300) -> subprocess.CompletedProcess[str]:
        return subprocess.run([*self.ssh, command], stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              timeout=timeout)

    def program(self, name: str, mpi: str) -> str:
        """Builds one of the lab's programs, with signed return addresses. It must need no MPI header."""
        built = self.share / f"{name}-{mpi}"
        if not built.exists():
            library = self.root / "usr/lib/aarch64-linux-gnu" / MPI_LIBRARIES[mpi]
            subprocess.run([COMPILER, "-g", "-O1", "-fno-optimize-sibling-calls", "-mbranch-protection=standard",
                            f"-ffile-prefix-map={ROOT}=.",
                            HERE / f"programs/{name}.c", library, "-Wl,--allow-shlib-undefined", "-o", built],
                           check=True)
        return f"/share/{built.name}"

    @contextmanager
    def job(self, command: str) -> Iterator[int]:
        """Gives the command's pid. What it prints goes to job.out."""
        pid = int(self.run(f"{command} >job.out 2>&1 </dev/null & echo $!").stdout)
        try:
            yield pid
        finally:
            print(self.run(f"cat job.out; kill {pid}; while [ -s /proc/{pid}/exe ]; do sleep 1; done").stdout)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def arm_guest(release: str, share: Path) -> Iterator[ArmGuest]:
    require("qemu-system-aarch64", "mmdebstrap", "cpio", "ssh", "ssh-keygen")
    unpacked = subprocess.run([HERE / "arm_guest/unpack", release, KERNELS[release]], stdout=subprocess.PIPE, text=True,
                              check=True)
    share.chmod(0o755)
    for key in ("host_key", "user_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", share / key], check=True)
    (share / "known_hosts").write_text("arm1 " + (share / "host_key.pub").read_text())
    (share / "ssh_config").write_text(
        f"IdentityFile {share}/user_key\nUserKnownHostsFile {share}/known_hosts\nHostKeyAlias arm1\nBatchMode yes\n"
        "KexAlgorithms curve25519-sha256\nConnectTimeout 120\nLogLevel ERROR\n")
    port = free_port()
    guest = ArmGuest(Path(unpacked.stdout.strip()), share, port)
    console = share / "console.log"
    with console.open("w") as log, subprocess.Popen([HERE / "arm_guest/boot", guest.root, share, str(port)],
                                                    stdout=log, stderr=log) as machine:
        try:
            eventually(lambda: "Server listening" in console.read_text() or machine.poll() is not None,
                       "the Arm guest to boot", timeout=600)
            assert machine.poll() is None, console.read_text()
            yield guest
        finally:
            machine.terminate()
