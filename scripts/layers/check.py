"""check.py BUILD: holds the sources to layers.txt, and refuses circles of files.

One file uses another if it includes it, or if its object in BUILD needs a symbol of the other's.
A .c file and the header of the same name count as one.
"""

import graphlib
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

Uses = dict[str, set[str]]


def module_of(path: str) -> str:
    return re.sub(r"(\.bpf)?\.[ch]$", "", path)


def add_includes(uses: Uses, source: Path) -> None:
    for name in re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE):
        for path in (Path("user", name), Path(name)):
            if path.exists():
                uses[module_of(str(source))].add(module_of(str(path)))


def add_calls(uses: Uses, sources: list[Path], build: Path) -> None:
    objects = {str(build / source.with_suffix(".o")): module_of(str(source)) for source in sources}
    listing = subprocess.check_output(["nm", "-APg", *objects], text=True)
    rows = [line.split()[:3] for line in listing.splitlines()]
    symbols = [(objects[place[:-1]], name, kind) for place, name, kind in rows]
    owners = {name: module for module, name, kind in symbols if kind not in "UVv"}
    for module, name, kind in symbols:
        if kind == "U" and name in owners:
            uses[module].add(owners[name])


def is_within(module: str, name: str) -> bool:
    return module == module_of(name) or module.startswith(name + "/")


def forbidden_uses(uses: Uses, table: Path) -> list[str]:
    rows = [line.split() for line in table.read_text().splitlines() if line and line[0] != "#"]
    rules: dict[str, list[str]] = defaultdict(list)
    for folder, *allowed in rows:
        rules[folder] += allowed
    faults = []
    for module, used in sorted(uses.items()):
        places = [Path(module), *Path(module).parents]
        fits = [
            (str(place), rule)
            for place in places
            for rule in rules
            if ("/" / place).match("/" + rule)
        ]
        if not fits:
            faults.append(f"{module} is in no layer. Give its folder a row in {table}.")
            continue
        folder, rule = fits[0]
        faults += [
            f"{module} may not use {other}. See the row of {rule} in {table}."
            for other in sorted(used)
            if not any(is_within(other, name) for name in [folder, *rules[rule]])
        ]
    return faults


def circles(uses: Uses) -> list[str]:
    graph = {module: used - {module} for module, used in uses.items()}
    faults = []
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return faults
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            faults.append(f"A circle: {' -> '.join(circle)}. Move what they share to a lower file.")
            graph[circle[0]].remove(circle[1])


def main(build: Path) -> int:
    uses: Uses = defaultdict(set)
    for side in ("bpf", "user"):
        files = sorted(Path(side).rglob("*.[ch]"))
        for file in files:
            add_includes(uses, file)
        if side == "user":
            add_calls(uses, [file for file in files if file.suffix == ".c"], build)
    faults = forbidden_uses(uses, Path("scripts/layers/layers.txt")) + circles(uses)
    for fault in faults:
        print(fault, file=sys.stderr)
    return bool(faults)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(f"Usage: {__doc__}")
    sys.exit(main(Path(sys.argv[1])))
