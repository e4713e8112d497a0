"""Plays incidents on real servers, and grades what perfbpf says about each."""

import argparse
import json
import os
import re
import signal
import sys
import time
from pathlib import Path

from harness.paths import PERFBPF

from . import recordings
from .grader import BROKEN, RIGHT, UNDECIDED, WRONG, Grade, grade, lookup, passes
from .scenario import BrokenScenario
from .scenarios import SCENARIOS
from .stage import ProfilerFailed, play


def parse_options():
    parser = argparse.ArgumentParser(prog="make drill DRILL_FLAGS=", description=__doc__)
    add = parser.add_argument
    add("--only", metavar="PATTERN", type=re.compile, default="", help="those whose names match")
    add("--list", action="store_true", help="print the expected answers, and play nothing")
    add("--perfbpf", metavar="PATH", type=Path, default=PERFBPF, help="the program to grade")
    add("--keep", metavar="DIR", type=Path, help="save each profile, summary and ground truth")
    add("--record", action="store_true", help="write the profiles to tests/drill/recorded")
    options = parser.parse_args()
    options.scenarios = [each for name, each in SCENARIOS.items() if options.only.search(name)]
    if not options.scenarios:
        parser.error("no scenario's name matches; --list prints them")
    if not options.list and (os.geteuid() != 0 or not options.perfbpf.is_file()):
        parser.error(f"it takes root, and the program {options.perfbpf}")
    return options


def print_row(scenario, *columns):
    print(f"{scenario.name + '*' * scenario.invented:38}", *columns, flush=True)


def keep(folder, scenario, stage):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{scenario.name}.json").write_text(json.dumps(stage.profile))
    (folder / f"{scenario.name}.txt").write_text(f"{stage.summary}\nTruth: {stage.truth}\n")


def attempt(scenario, options):
    """Returns the grade, and the profile if there is one."""
    try:
        stage = play(scenario, options.perfbpf.resolve())
    except ProfilerFailed as failure:
        return Grade(WRONG, [str(failure)]), None
    except (BrokenScenario, AssertionError, OSError) as failure:
        return Grade(BROKEN, [repr(failure), *getattr(failure, "__notes__", [])]), None
    if options.keep:
        keep(options.keep, scenario, stage)
    if options.record:
        recordings.save(scenario, stage.profile, stage.truth)
    return grade(scenario, stage.profile, stage.truth), stage.profile


def drill(options):
    results = []
    for scenario in options.scenarios:
        began = time.monotonic()
        graded, profile = attempt(scenario, options)
        health, cause = lookup(profile, "verdict.health"), lookup(profile, "findings.0.id")
        said = f"{health or '-':10} {cause or '-':22}"
        print_row(scenario, said, f"{time.monotonic() - began:2.0f} s ", graded.result)
        for reason in graded.reasons:
            print(f"    {reason}")
        if profile and graded.result != RIGHT:
            print(f"    > {profile['verdict']['text']}")
        results.append(graded.result)
    totals = [f"{results.count(result)} {result}" for result in (RIGHT, UNDECIDED, WRONG)]
    totals += [f"{results.count(BROKEN)} broken"] if BROKEN in results else []
    print(f"{', '.join(totals)} of {len(results)} (* is invented)")
    return passes(results)


def main():
    options = parse_options()
    if options.list:
        for each in options.scenarios:
            print_row(each, f"{'|'.join(each.health):18}", "|".join(each.causes), *each.places)
        return 0
    # As an exception, so that the servers are ended.
    for number in signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.default_int_handler)
    # On a loaded machine, a server that has to queue for a CPU is rightly called starved.
    os.setpriority(os.PRIO_PROCESS, 0, -10)
    return 0 if drill(options) else 1


sys.exit(main())
