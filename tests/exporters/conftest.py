"""Real captures and made-up ones of any size, the product to convert them, and a browser."""

import json
import subprocess

import pytest

from lab.browser import Browser
from lab.gallery import pins


def made_up_capture(ranks, word="plain"):
    """Ranks that put a key, pass a barrier, get their neighbour's key, and wait in a second barrier for rank 2.

    `word` goes into a host's name, a key, a function, the program's name and its output.
    """
    def host(rank):
        return f"n{rank // 2}" if rank // 2 != 1 else f"n1{word}"

    def process(rank):
        state = {"run": "sleeping", "init": "inside", "channel": "open"}
        return {"host": host(rank), "pid": 100 + rank % 2, "role": "rank", "world": 0, "rank": rank, "program": 0,
                "started": 0.1, "states": [state, state],
                "threads": [{"tid": 100 + rank % 2, "state": "sleeping", "stacks": [int(rank == 2)] * 2}]}

    def event(rank, time, command, operation, reply_time, **more):
        return {"time": time + rank / ranks / 10, "host": host(rank), "world": 0, "rank": rank, "protocol": "pmi1",
                "operation": operation, "command": command, "answered": reply_time is not None,
                "reply_time": reply_time, "origin": "captured", **more}

    def stack(*names):
        return [{"function": name, "module": "app" if name == "main" else "libmpi.so.12"} for name in names]

    everyone = range(ranks)
    return {
        "format": "wireup-trace", "version": 1, "kind": "capture", "source": "run",
        "job": {"id": "7", "scheduler": "Slurm", "command": ["srun", word]},
        "worlds": [{"name": "kvs_7", "size": ranks}],
        "samples": [{"time": 19}, {"time": 20}],
        "hosts": [{"name": host(rank), "answered": True, "identity": {"kernel": word if rank == 2 else "6.1"}}
                  for rank in range(0, ranks, 2)],
        "programs": [{"name": word, "command": [word], "mpi_loaded": True, "libraries": [{"path": "libmpi.so.12"}]}],
        "stacks": [stack("read", "PMI_Barrier", "MPI_Init", "main"), stack(f"f{word}", "MPI_Init", "main")],
        "processes": [process(rank) for rank in everyone],
        "timeline": [*(event(rank, 1, "put", "put", 1.2, key=f"{word}-{rank}") for rank in everyone),
                     *(event(rank, 2, "barrier_in", "barrier", 3, sequence=0) for rank in everyone),
                     *(event(rank, 4, "get", "get", 4.2, key=f"{word}-{(rank + 1) % ranks}") for rank in everyone),
                     *(event(rank, 5, "barrier_in", "barrier", None, sequence=1) for rank in everyone if rank != 2)],
        "output": [{"text": f"hello from {word}"}],
        "gaps": [{"kind": "other", "host": host(2), "message": f"no {word}"}],
    }


def with_late_ranks(ranks, fifos):
    """A made-up capture in which each rank in `fifos` opens its FIFO before MPI_Init, and the others wait."""
    capture = made_up_capture(ranks)
    capture["stacks"][1] = [{"function": name, "module": "app"} for name in ("open", "main")]
    capture["waits"] = [{"syscall": "openat", "target": "fifo", "path": path} for path in fifos.values()]
    waits = {rank: index for index, rank in enumerate(fifos)}
    for rank, process in enumerate(capture["processes"]):
        process["threads"][0]["stacks"] = [int(rank in fifos)] * 2
        if rank in fifos:
            process["states"] = [{"run": "sleeping", "init": "not-called", "channel": "open", "wait": waits[rank]}] * 2
    capture["timeline"] = [{**event, "answered": False, "reply_time": None} for event in capture["timeline"]
                           if event.get("sequence") == 0 and event["rank"] not in fifos]
    return capture


@pytest.fixture
def make_late_ranks():
    return with_late_ranks


@pytest.fixture(scope="session")
def pinned():
    """Gives the real capture of a cell of the gallery."""
    files = pins.files_of("debian12")
    return lambda cell: json.loads(files[f"{cell}.json"])


@pytest.fixture
def make_capture():
    return made_up_capture


@pytest.fixture
def export(product, tmp_path):
    """Converts a capture, and gives the path of a file for each ending."""
    def convert(capture, *endings):
        # The deadline allows for the long forms under a sanitizer.
        paths = [tmp_path / f"out.{ending}" for ending in endings]
        done = subprocess.run([product, "analyze", "-", *(word for path in paths for word in ("-o", path))],
                              input=json.dumps(capture).encode(), capture_output=True, timeout=1200)
        assert done.returncode in (0, 1, 3), done.stderr
        return paths if len(paths) > 1 else paths[0]
    return convert


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("chromium")) as chromium:
        yield chromium
