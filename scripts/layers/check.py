"""check.py BUILD: holds the sources to layers.txt, and refuses circles of files.

One file uses another if it includes it, or if its object in BUILD needs a symbol of the other's.
A .c file and the header of the same name count as one.
"""

import graphlib
import itertools
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

TABLE = Path("scripts/layers/layers.txt")
Uses = dict[str, set[str]]


def module_of(path: Path | str) -> str:
    return re.sub(r"(\.bpf)?\.[ch]$", "", str(path))


def includes(side: Path) -> Iterator[tuple[Path, Path]]:
    for file in side.rglob("*.[ch]"):
        for name in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
            yield from ((file, path) for path in (Path("user", name), Path(name)) if path.exists())


def calls(side: Path, build: Path) -> Iterator[tuple[Path, Path]]:
    sources = {f"{build / source.with_suffix('.o')}:": source for source in side.rglob("*.c")}
    objects = [place.removesuffix(":") for place in sources]
    listing = subprocess.check_output(["nm", "-APg", *objects], text=True)
    symbols = [line.split()[:3] for line in listing.splitlines()]
    # A weak variable has no one owner: it is a BPF map, defined in a header.
    owners = {name: sources[place] for place, name, kind in symbols if kind not in "UVvw"}
    for place, name, kind in symbols:
        if kind == "U" and name in owners:
            yield sources[place], owners[name]


def is_within(module: str, name: str) -> bool:
    return module == module_of(name) or module.startswith(name + "/")


def read_rules() -> dict[str, list[str]]:
    rules: dict[str, list[str]] = defaultdict(list)
    for line in TABLE.read_text().splitlines():
        if line and not line.startswith("#"):
            folder, *allowed = line.split()
            rules[folder] += allowed
    return rules


def forbidden_uses(module: str, used: set[str], rules: dict[str, list[str]]) -> list[str]:
    for place, rule in itertools.product([Path(module), *Path(module).parents], rules):
        if ("/" / place).match("/" + rule):
            return [
                f"{module} may not use {other}. See the row of {rule} in {TABLE}."
                for other in sorted(used)
                if not any(is_within(other, name) for name in [str(place), *rules[rule]])
            ]
    return [f"{module} is in no layer. Give its folder a row in {TABLE}."]


def circles(uses: Uses) -> list[str]:
    graph = {module: sorted(uses[module] - {module}) for module in sorted(uses)}
    faults: list[str] = []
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
    for side in Path("bpf"), Path("user"):
        for user, used in [*includes(side), *calls(side, build)]:
            uses[module_of(user)].add(module_of(used))
    rules = read_rules()
    faults = [fault for name in sorted(uses) for fault in forbidden_uses(name, uses[name], rules)]
    faults += circles(uses)
    for fault in faults:
        print(fault, file=sys.stderr)
    return bool(faults)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(f"Usage: {__doc__}")
    sys.exit(main(Path(sys.argv[1])))
