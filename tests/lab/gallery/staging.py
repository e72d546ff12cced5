"""Carries a recipe out in a cluster."""

import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from string import Template

from .. import ROOT, Job, Lab, Launch, eventually
from ..compiled import compiled
from ..pytorch import TorchLaunch, wait_until_idle
from ..support import HERE, IN_GUEST, SLOWNESS, require
from .recipe import Cell, Recipe

# `run` starts its clock with the launcher, so its time-out must outlast the quiet spells of a start on a busy machine.
RUN_STALL_TIMEOUT = 8 * SLOWNESS


def set_up(lab: Lab, recipe: Recipe, expand: Callable[[str], str] = str) -> None:
    for file_name, text in recipe.files.items():
        (lab.home / file_name).write_text(expand(text))
        (lab.home / file_name).chmod(0o755)
    for hosts, command in recipe.setup.items():
        for host in hosts.split():
            lab.root(host, expand(command))


def start_pytorch(lab: Lab, recipe: Recipe, launch: TorchLaunch, prefix: Sequence[str]) -> Job:
    if launch.starter == "srun":
        lab.start_slurm()  # while the cluster is still sound
    set_up(lab, recipe)
    return launch.start(lab, recipe.program, nodes=recipe.nodes, per_node=recipe.per_node, options=recipe.options,
                        each_task=recipe.each_rank, env=recipe.env, prefix=prefix)


def start(lab: Lab, recipe: Recipe, how: str, prefix: Sequence[str] = ()) -> Job:
    """Breaks the hosts and starts the job, with `prefix` before its launcher."""
    if how.startswith("torch"):
        return start_pytorch(lab, recipe, TorchLaunch.parse(how), prefix)
    launch = Launch.parse(how)
    if recipe.prepare:
        recipe.prepare(lab)
    if launch.uses_slurm:
        lab.start_slurm()  # while the cluster is still sound
    name, *arguments = recipe.program.split()
    libraries = [compiled(library, flags=("-O2", "-s")) for library in recipe.linked_with]
    flags = (*recipe.flags, *map(str, libraries), *["-Wl,-rpath,$ORIGIN"] * bool(libraries))
    program, *_ = [lab.program(name, stack, flags) for stack in recipe.built_with or [launch.stack.name]]
    for file in [*libraries, *(compiled(tool, launch.stack.name) for tool in recipe.tools)]:
        lab.install(file)
    lab.install(ROOT / "tests/probes/add-hca")  # The hosts cannot see a checkout under /tmp.

    def expand(text: str) -> str:
        return Template(text).safe_substitute(SHARED=lab.home, PROGRAM=program, MPIEXEC=launch.stack.mpiexec,
                                              PREFIX=launch.stack.prefix)

    set_up(lab, recipe, expand)
    if recipe.batch:
        output = [f"--output={lab.home}/job{len(lab.jobs) + 1}.out", "--open-mode=append"]
        shape = [f"--nodes={recipe.nodes}", f"--ntasks-per-node={recipe.per_node}"]
        script = lab.script("job.sh", expand(recipe.batch))
        return lab.submit(["sbatch", "--quiet", "--wait", *shape, *output, script], env=recipe.env)
    if recipe.around:
        prefix = [lab.script("around", recipe.around), *prefix]
    if recipe.line:
        return lab.start([*prefix, *shlex.split(expand(recipe.line))], env=recipe.env)
    wrapper = f'RANK=${{PMIX_RANK:-${{PMI_RANK:-$SLURM_PROCID}}}}\n{expand(recipe.each_rank)}\nexec "$@"'
    return lab.launch(how, program, *arguments, nodes=recipe.nodes, per_node=recipe.per_node, prefix=prefix,
                      env=recipe.env, options=recipe.options.split(),
                      wrapper=[lab.script("wrapper", wrapper)] if recipe.each_rank else [])


def wait_until_ready(lab: Lab, recipe: Recipe, job: Job) -> None:
    if recipe.awaits:
        job.wait_for_output(recipe.awaits)
    elif recipe.meanwhile and not recipe.delay:
        lab.settle(ranks=recipe.nodes * recipe.per_node, quiet=0.5)
    time.sleep(recipe.delay)
    if recipe.meanwhile:
        recipe.meanwhile(lab)
    if not recipe.awaits and not recipe.delay:
        lab.settle()
        if recipe.name.startswith("PT"):
            wait_until_idle(lab)


def attach_target(recipe: Recipe, job: Job) -> list[str]:
    """What follows `attach`: nothing where a script hides the launcher's pid."""
    if job.slurm_id:
        return [job.slurm_id]
    return [] if recipe.around and not recipe.around.endswith('exec "$@"') else ["--pid", job.place]


def record_in_guest(cell: Cell, folder: Path) -> None:
    require("qemu-system-x86_64")
    if cell.command != "probe":
        compiled(cell.recipe.program.split()[0], Launch.parse(cell.launch).stack.name)
    with tempfile.TemporaryDirectory() as out:
        done = subprocess.run([HERE / "guest/boot", out, "scripts/gallery", cell.recipe.name, "--launch", cell.launch,
                               "--captures", "/out"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        for file in Path(out).glob(f"{cell.name}.*"):
            shutil.copy(file, folder)
    with (folder / f"{cell.name}.log").open("ab") as log:
        log.write(b"The guest printed:\n" + done.stdout)


def record(cell: Cell, folder: Path) -> None:
    """Runs a cell and leaves NAME.json, the capture, and NAME.log, all that was printed."""
    recipe = cell.recipe
    if recipe.in_guest and not IN_GUEST:
        return record_in_guest(cell, folder)
    with Lab(recipe.nodes + recipe.spare_nodes) as lab:
        capture = lab.home / "capture.json"
        try:
            if cell.command == "run":
                options = ["-o", str(capture), "--stall-timeout", str(RUN_STALL_TIMEOUT), "--on-stall", "kill"]
                job = start(lab, recipe, cell.launch, prefix=[lab.product, "run", *options, "--"])
            elif cell.command == "probe":
                if recipe.prepare:
                    recipe.prepare(lab)
                job = lab.start([lab.product, "probe", "--hosts", ",".join(lab.nodes), "-o", capture], env=recipe.env)
            else:
                job = start(lab, recipe, cell.launch)
                wait_until_ready(lab, recipe, job)
                shell = [lab.script("shell", f'{recipe.before_attach}\nexec "$@"')] if recipe.before_attach else []
                job = lab.start([*shell, lab.product, "attach", *attach_target(recipe, job), "-o", capture, "--timeout",
                                 30 if IN_GUEST else 15, "--stall-timeout", recipe.stall_timeout, "--interval", 0.3])
            eventually(lambda: not job.running, f"wireup-trace {cell.command} to end", timeout=90)
        finally:
            if capture.exists():  # A daemon that outlives the launcher may keep a recipe's pipeline from ending.
                (folder / f"{cell.name}.json").write_bytes(capture.read_bytes())
            printed = "".join(f"$ {job.command}\n{job.output()}\n" for job in lab.jobs)
            (folder / f"{cell.name}.log").write_text(printed + lab.sanitizer_reports())
