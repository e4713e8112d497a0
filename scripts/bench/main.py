"""Measures what perfbpf and its peers cost, and prints the tables.

A scenario that ran in full also replaces its tables in docs/performance.md and README.md.
"""

import argparse
import datetime
import os
import platform
import re
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from comparisons import COMPARISONS
from endpoint_cost import measure_endpoints
from growth import measure_growth
from hook_cost import measure_hooks
from instructions import measure_instructions
from large_profile import measure_large_profile
from long_run import measure_long_run
from page import write_blocks
from processes import Unavailable
from runtime_cost import measure_runtimes
from scenarios import ROOT, Machine, Settings
from serve_cost import measure_serve
from table import Result
from whole_stacks import measure_whole_stacks
from windows import measure_windows

Scenario = Callable[[Machine, Settings], Result]

SCENARIOS: dict[str, Scenario] = {
    **{name: comparison.run for name, comparison in COMPARISONS.items()},
    "runtimes": measure_runtimes,
    "endpoints": measure_endpoints,
    "hooks": measure_hooks,
    "instructions": measure_instructions,
    "stacks": measure_whole_stacks,
    "windows": measure_windows,
    "long": measure_long_run,
    "serve": measure_serve,
    "growth": measure_growth,
    "large": measure_large_profile,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    tools = sorted({tool.name for each in COMPARISONS.values() for tool in each.tools})
    for option, names in ("--scenarios", list(SCENARIOS)), ("--tools", tools):
        parser.add_argument(option, nargs="+", choices=names, metavar="NAME", help=", ".join(names))
    parser.add_argument("--rounds", type=int, help="pairs of runs for each tool")
    parser.add_argument("--seconds", type=float, default=1, help="of a usual run; scales all (1)")
    parser.add_argument("--against", type=Path, metavar="PATH", help="another perfbpf, to compare")
    parser.add_argument("--build", type=Path, default=Path("build"), help="make's BUILD folder")
    arguments = parser.parse_args()
    if arguments.rounds is not None and not 1 <= arguments.rounds <= 1000:
        parser.error("--rounds runs from 1 to 1000")
    if not 0.05 <= arguments.seconds <= 10:
        parser.error("--seconds runs from 0.05 to 10")
    if arguments.against and not (
        arguments.against.is_file() and os.access(arguments.against, os.X_OK)
    ):
        parser.error(f"--against: {arguments.against} is not a program")
    if arguments.against or arguments.tools:
        arguments.scenarios = arguments.scenarios or [
            name for name, each in COMPARISONS.items() if each.chosen(arguments.tools)
        ]
        for name in arguments.scenarios:
            if name not in COMPARISONS or not COMPARISONS[name].chosen(arguments.tools):
                parser.error(f"the scenario {name} compares none of these tools")
    return arguments


def describe_machine(cores: int) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return (
        f"Measured on {datetime.date.today()} with {cores} cores of "
        f"{model[1] if model else platform.machine()} and Linux {platform.release()}, "
        f"from a load average of {os.getloadavg()[0]:.1f}."
    )


def report(name: str, result: Result, settings: Settings, machine_line: str, root: Path) -> bool:
    """Prints a result, and writes it if it is a full run's. Says whether every row was measured."""
    block = "\n\n".join([*map(str, result.tables), f"{result.runs}\n{machine_line}"])
    print(block, flush=True)
    complete = all(table.complete for table in result.tables)
    if complete and settings == Settings():
        blocks = {root / "docs/performance.md": block}
        if result.headline:
            blocks[root / "README.md"] = result.headline
        write_blocks(name, blocks)
        print(f"Written to {' and '.join(page.name for page in blocks)}.")
    return complete


def main() -> None:
    arguments = parse_arguments()
    cores = os.sched_getaffinity(0)
    if os.geteuid() != 0:
        raise Unavailable("profilers need root. Run sudo make bench")
    if len(cores) < 2:
        raise Unavailable("the server needs a core of its own. Use a machine with two or more")
    other_cores = cores - {max(cores)}
    os.sched_setaffinity(0, other_cores)
    # A background job ignores SIGINT. The tools end on it, so they must not inherit that.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.default_int_handler)

    against = arguments.against and arguments.against.resolve()
    settings = Settings(arguments.seconds, arguments.rounds, arguments.tools, against)
    machine_line = describe_machine(len(cores))
    incomplete = []
    with tempfile.TemporaryDirectory(prefix="perfbpf-bench-") as scratch:
        machine = Machine(arguments.build.resolve(), Path(scratch), max(cores), other_cores)
        for name in arguments.scenarios or SCENARIOS:
            print(f"\n### {name}\n", flush=True)
            began = time.monotonic()
            try:
                if not report(
                    name, SCENARIOS[name](machine, settings), settings, machine_line, ROOT
                ):
                    incomplete.append(name)
            except Unavailable as reason:
                print(f"unavailable: {reason}")
                incomplete.append(name)
            print(f"It took {time.monotonic() - began:.0f} s.", flush=True)
    if incomplete:
        raise Unavailable(f"incomplete, and so not written: --scenarios {' '.join(incomplete)}")


if __name__ == "__main__":
    try:
        main()
    except Unavailable as error:
        sys.exit(f"bench: {error}.")
    except KeyboardInterrupt:
        sys.exit(130)
