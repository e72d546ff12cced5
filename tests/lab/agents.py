"""wireup-trace's own processes in the lab, seen from outside."""

import contextlib
import os
import signal
from pathlib import Path

from .harness import Lab


def _commands(lab: Lab, host: str) -> dict[int, list[str]]:
    found = {}
    for folder in lab.proc(host).glob("[0-9]*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            words = (folder / "cmdline").read_text(errors="replace").split("\0")[:-1]
            if words and words[-1].endswith("serve-agent"):
                found[int(folder.name)] = words
    return found


def agents_on(lab: Lab, host: str) -> list[int]:
    return [pid for pid, words in _commands(lab, host).items() if words[1:] == ["serve-agent"]]


def logins_from(lab: Lab, host: str) -> list[str]:
    """The hosts to which an ssh of wireup-trace's leads from this one."""
    return sorted(words[-2] for words in _commands(lab, host).values() if Path(words[0]).name == "ssh")


def send_signal(lab: Lab, host: str, pid: int, number: int = signal.SIGKILL) -> None:
    """Through its /proc directory, since entering its host would take longer than the moments that matter."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        folder = os.open(lab.proc(host) / str(pid), os.O_DIRECTORY)
        try:
            signal.pidfd_send_signal(folder, number)
        finally:
            os.close(folder)
