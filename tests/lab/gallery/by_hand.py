"""Starts a recipe's job in a fresh cluster, runs wireup-trace on it as the job's user, and cleans up."""

import argparse
import subprocess
import sys
from pathlib import Path

from .. import Lab, Launch, Unavailable
from . import staging
from .cells import RECIPES, select
from .recipe import Recipe

EXAMPLES = """examples:
  scripts/try A1 mpich4                              attach, and print the report
  scripts/try B6 ompi4+pmix attach JOB -o b6.json    JOB is the job's id; files come to the current directory
  scripts/try F2 impi run --stall-timeout 5          the launch line is added to `run`
  scripts/try C1 mpich5 sh 'ssh node1 ss -tnp'       any other command, on the login host; `sh` alone is a shell
"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/try", description=__doc__, epilog=EXAMPLES,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recipe", metavar="RECIPE", choices=list(dict.fromkeys(recipe.name for recipe in RECIPES)),
                        help="as `scripts/gallery --list` names it")
    parser.add_argument("launch", metavar="LAUNCH", help="STACK[+pmi2|+pmix][+sbatch|+salloc]")
    parser.add_argument("words", metavar="ARGUMENT", nargs=argparse.REMAINDER, help="of wireup-trace")
    arguments = parser.parse_args()
    try:
        Launch.parse(arguments.launch)
    except ValueError as error:
        parser.error(str(error))
    return arguments


def play(lab: Lab, recipe: Recipe, launch: str, words: list[str]) -> int:
    if words[:1] == ["run"]:
        job = staging.start(lab, recipe, launch, prefix=[lab.product, *words, "--"])
        try:
            return job.wait()
        finally:
            print(job.output(), end="")
    job = staging.start(lab, recipe, launch)
    staging.wait_until_ready(lab, recipe, job)
    print(f"--- job {job.id}{'' if job.running else ' (ended)'}: {job.command}\n{job.output()}---", file=sys.stderr)
    words = [job.id if word == "JOB" else word for word in words] or ["attach", *staging.attach_target(recipe, job)]
    command = ["bash", *(["-c", *words[1:]] if words[1:] else [])] if words[0] == "sh" else [lab.product, *words]
    return subprocess.run(lab.command(command, env={"JOB": job.id, "TERM": "xterm", "LANG": "C.UTF-8"})).returncode


def main() -> int:
    arguments = parse_arguments()
    variants = [recipe for recipe in RECIPES if recipe.name == arguments.recipe]
    recipe = next((cell.recipe for cell in select([arguments.recipe], [arguments.launch])), variants[0])
    with Lab(recipe.nodes, ttl=600) as lab:
        status = play(lab, recipe, arguments.launch, arguments.words)
        for option, name in zip(arguments.words, arguments.words[1:]):
            if option == "-o" and (lab.home / name).exists():
                Path(name).write_bytes((lab.home / name).read_bytes())
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Unavailable, TimeoutError, subprocess.TimeoutExpired) as error:
        sys.exit(f"try: {error}")
