"""Adds a release to user/runtimes/RUNTIME/releases.h, or renews it, from its own C headers.

Each FOLDER goes on the include path. Give CPython's include/python3.N; PHP's include/php; or the
two folders of Ruby's installed headers and the top of its source, with id.h made.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from members import RUNTIMES, Runtime

ROOT = Path(__file__).resolve().parents[2]
PRELUDE = r"""
#include <stddef.h>
#include <stdio.h>
#define AT(type, member) offsetof(type, member)
/* Of a bit field, from the start of its struct. */
#define BIT(type, member) ({ static type it; unsigned long bit = 0; it.member = 1; \
    while (!(((unsigned char *)&it)[bit / 8] >> bit % 8 & 1)) bit++; it.member = 0; bit; })
int main(void) {
"""
HEAD = """/* Made by scripts/layouts/add from each release's own headers. */
/* clang-format off */
"""


def compile_lines(
    runtime: Runtime, folders: list[Path], lines: list[str], program: Path
) -> "subprocess.CompletedProcess[str]":
    paths = [f"-I{folder / inner}" for folder in folders for inner in runtime.inner_folders]
    body = "\n".join(lines)
    source = f'{runtime.includes}{PRELUDE}#line 1 "members"\n{body}\n}}\n'
    command = ["gcc", "-xc", "-", "-w", "-ftrack-macro-expansion=0", *paths, "-o", str(program)]
    return subprocess.run(command, input=source, capture_output=True, text=True)


def evaluate(runtime: Runtime, folders: list[Path], expressions: list[str]) -> dict[str, int]:
    """The values of those that this release's headers can compile."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "members")
        while True:
            lines = [f'printf("%lu\\n", (unsigned long)({each}));' for each in expressions]
            result = compile_lines(runtime, folders, lines, program)
            if result.returncode == 0:
                break
            failed = {int(n) for n in re.findall(r"^members:(\d+):\d+: error", result.stderr, re.M)}
            if not failed:
                sys.exit(f"These headers do not compile. Check the folders.\n{result.stderr}")
            expressions = [each for n, each in enumerate(expressions, 1) if n not in failed]
        output = subprocess.run([program], capture_output=True, text=True, check=True).stdout
    return dict(zip(expressions, map(int, output.split())))


def initializer(name: str, members: dict[str, list[str]], values: dict[str, int]) -> str:
    words = []
    for member, choices in members.items():
        value = next((values[choice] for choice in choices if choice in values), None)
        if value is None:
            sys.exit(f"This release has no {member}. Add its new spelling to members.py.")
        words.append(f".{member}={'NO_MEMBER' if value == 2**32 - 1 else value},")
    lines = textwrap.indent(textwrap.fill(" ".join(words), 80), "\t\t")
    return f"\t.{name} = {{\n{lines}\n\t}},\n"


def release_row(runtime: Runtime, folders: list[Path]) -> tuple[str, str]:
    tables = [runtime.members, runtime.published]
    wanted = [each for table in tables for choices in table.values() for each in choices]
    values = evaluate(runtime, folders, sorted({*wanted, *runtime.version}))
    major, minor, *variant = (values.get(each, 0) for each in runtime.version)
    if not major:
        sys.exit("These headers do not say which release they belong to. Check the folders.")
    name = f"{major}.{minor}{'t' if any(variant) else ''}"
    publishes = any(choices[0] in values for choices in runtime.published.values())
    row = f'{{\n\t.version = "{name}",\n' + initializer("at", runtime.members, values)
    if publishes:
        row += initializer("published", runtime.published, values)
    return name, row + "},\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/layouts/add", description=__doc__)
    parser.add_argument("runtime", choices=RUNTIMES)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--check", action="store_true", help="only compare with the table")
    options = parser.parse_args()
    table = ROOT / "user/runtimes" / options.runtime / "releases.h"
    found = re.finditer(r'^{\n\t.version = "(.*?)",\n.*?^},\n', table.read_text(), re.M | re.S)
    rows = {row[1]: row[0] for row in found}
    name, row = release_row(RUNTIMES[options.runtime], options.folders)
    if options.check:
        sys.exit(0 if rows.get(name) == row else f"The table does not have this:\n{row}")
    rows[name] = row
    order = sorted(rows, key=lambda each: ([int(n) for n in re.findall(r"\d+", each)], each))
    table.write_text(HEAD + "".join(rows[each] for each in order))
    print(f"{table.relative_to(ROOT)} has {options.runtime} {name}.")


if __name__ == "__main__":
    main()
