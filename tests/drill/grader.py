"""Holds a profile to a scenario's expected answer."""

import re
from dataclasses import dataclass

RIGHT, UNDECIDED, WRONG, BROKEN = "right", "undecided", "wrong", "broken scenario"
# Where a cause may give its place, besides the first finding and the verdict's text.
DETAILS = {
    "hung": ["hang.threads"],
    "deadlock": ["hang.threads"],
    "stall": ["stalls"],
    "slow_clients": ["slow_clients"],
}


@dataclass
class Grade:
    result: str
    reasons: list


def lookup(value, path):
    """Steps are keys, indexes, the `name` of a list's member, or # for a list's length."""
    for step in path.split("."):
        if isinstance(value, dict):
            value = value.get(step)
        elif value is None:
            break
        elif step == "#":
            value = len(value)
        elif step.isdigit():
            value = value[int(step)] if int(step) < len(value) else None
        else:
            value = next((row for row in value if row.get("name") == step), None)
    return value


def _words(value):
    """A row's texts, with its line as FILE:LINE and its process as `pid N`."""
    if isinstance(value, list):
        return "\n".join(map(_words, value))
    if not isinstance(value, dict):
        return value if isinstance(value, str) else ""
    words = [_words(each) for key, each in value.items() if key not in ("id", "advice", "gain")]
    words += [f"{value['file']}:{value['line']}"] if value.get("line") else []
    words += [f"pid {value['pid']}"] if value.get("pid") else []
    return " ".join(filter(None, words))


def _health(scenario, profile, truth):
    health = lookup(profile, "verdict.health")
    if health is None:
        yield UNDECIDED, "no health"
    elif health not in scenario.health:
        yield WRONG, f"health is {health}, not {' or '.join(scenario.health)}"


def _false_alarms(scenario, profile, truth):
    for finding in profile["findings"]:
        if finding["id"] in scenario.never:
            yield WRONG, f"false alarm {finding['id']}"


def _cause_and_place(scenario, profile, truth):
    if not scenario.causes:
        return
    first = lookup(profile, "findings.0") or {"id": "none"}
    if first["id"] not in scenario.causes:
        # One who says "I cannot tell" and names no cause has not named a wrong one.
        silent = not profile["findings"] and lookup(profile, "verdict.health") is None
        expected = " or ".join(scenario.causes)
        yield UNDECIDED if silent else WRONG, f"cause is {first['id']}, not {expected}"
        return
    details = [lookup(profile, path) for path in DETAILS.get(first["id"], [])]
    said = _words([first, profile["verdict"]["text"], *details])
    for place in scenario.places:
        pattern = place.format(**truth)
        if not re.search(pattern, said):
            yield WRONG, f"place /{pattern}/ is not named"


def _figures(scenario, profile, truth):
    for path, expected in scenario.figures.items():
        if callable(path):
            path, value = path.__name__, path(profile, truth)
        else:
            value = lookup(profile, path)
        expected = expected(truth) if callable(expected) else expected
        if value is None:
            yield UNDECIDED, f"{path} is null"
        elif not isinstance(expected, tuple):
            if value != expected:
                yield WRONG, f"{path} is {value}, not {expected}"
        elif not expected[0] <= value <= expected[1]:
            yield WRONG, f"{path} is {value:g}, not {expected[0]:g} to {expected[1]:g}"


def grade(scenario, profile, truth):
    """Wrong if anything said is wrong; else undecided if anything expected is not said."""
    parts = _health, _false_alarms, _cause_and_place, _figures
    faults = [fault for part in parts for fault in part(scenario, profile, truth)]
    results = {result for result, _ in faults}
    result = WRONG if WRONG in results else UNDECIDED if results else RIGHT
    return Grade(result, [reason for _, reason in faults])


def passes(results):
    """None is wrong or broken, and nine in ten are right."""
    return set(results) <= {RIGHT, UNDECIDED} and results.count(RIGHT) * 10 >= len(results) * 9
