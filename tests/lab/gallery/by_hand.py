"""Runs wireup-trace on one recipe's job. The opening comment of scripts/try is its help."""

import argparse
import subprocess
import sys
from pathlib import Path

from .. import Lab, Launch, Unavailable
from . import staging
from .cells import RECIPES, select
from .recipe import Recipe


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/try", add_help=False,
                                     usage="%(prog)s RECIPE LAUNCH [ARGUMENT...]; --help has examples")
    parser.add_argument("recipe", metavar="RECIPE")
    parser.add_argument("launch", metavar="LAUNCH")
    parser.add_argument("words", metavar="ARGUMENT", nargs=argparse.REMAINDER).required = False
    arguments = parser.parse_args()
    if all(recipe.name != arguments.recipe for recipe in RECIPES):
        parser.error(f"there is no recipe {arguments.recipe}; `scripts/gallery --list` names them")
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
