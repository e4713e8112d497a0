"""Reading the waits of a profile, and asking the workload waits.c for known ones."""

from dataclasses import dataclass

from pytest import approx

from .loads import round_trip
from .stacks import Sample


@dataclass
class Account:
    """The kernel's account of one request."""

    sleeps: int
    asleep_ms: float


def ask(connection, verb, us=0):
    sleeps, asleep_us, _ = round_trip(connection, f"{verb} {us}\n".encode()).split()
    return Account(int(sleeps), int(asleep_us) / 1000)


def blocked(profile, reason=None):
    """The waits that are not idle, largest first."""
    return [row for row in profile["waits"] if not row["idle"] and reason in (None, row["reason"])]


def seconds(waits):
    return sum(wait["seconds"] for wait in waits)


def describe(profile):
    keys = ("reason", "idle", "seconds", "count", "syscall", "object", "function")
    return "\n".join(str([wait[key] for key in keys]) for wait in profile["waits"][:20])


def only(profile, **members):
    """The one wait with these members.

    Brief ones beside it do not count: a kernel thread may lock the memory map at any time.
    """
    found = [wait for wait in profile["waits"] if members.items() <= wait.items()]
    found = [wait for wait in found if wait["seconds"] >= 0.01 * seconds(found)]
    assert len(found) == 1, f"{len(found)} waits with {members}:\n{describe(profile)}"
    return found[0]


def wait_in(profile, function):
    return only(profile, function=function)


def cause(profile, which):
    """The wait that explains the "mean" or the "tail" request."""
    found = profile["requests"]["path"][which]["cause"]
    assert found["wait"] is not None, found
    return profile["waits"][found["wait"]]


def part_ms(profile, which, kind):
    parts = profile["requests"]["path"][which]["parts"]
    return sum(part["ms"] for part in parts if part["kind"] == kind)


def waker_share(wait, holds):
    return sum(waker["share"] for waker in wait["wakers"] if holds(waker))


def assert_stacks_pass(profile, wait, *names):
    """The wait's stacks are whole, from the scheduler through these functions."""
    good_s = 0
    for row in wait["stacks"]:
        stack = profile["stacks"][row["stack"]]
        frames = [profile["frames"][index] for index in stack["frames"]]
        sample = Sample(row["pid"], row["tid"], row["count"], stack["end"], frames)
        if sample.whole and sample.passes(*names) and frames[0]["module"] == "[kernel]":
            good_s += row["seconds"]
        else:
            print(stack["end"], row["seconds"], [frame["function"] for frame in frames])
    assert good_s >= 0.9 * wait["seconds"] > 0


def assert_sums(profile):
    """What must hold for the waits of any profile."""
    waits = profile["waits"]
    assert waits == sorted(waits, key=lambda wait: (wait["idle"], -wait["seconds"]))
    expected_s = profile["time"]["blocked_s"]
    of_threads = [wait for wait in blocked(profile) if not wait["of_goroutines"]]
    assert seconds(of_threads) == approx(expected_s, rel=0.02, abs=0.002), describe(profile)
    for wait in waits:
        if wait["stacks"]:
            assert seconds(wait["stacks"]) == approx(wait["seconds"], rel=0.01, abs=1e-5)
        assert waker_share(wait, bool) <= 1.01
    if profile["requests"]:
        paths = profile["requests"]["path"]
        mean_ms = profile["requests"]["response_ms"]["mean"]
        assert paths["mean"]["response_ms"] == approx(mean_ms, rel=0.001)
        for path in paths["mean"], paths["tail"]:
            assert sum(part["ms"] for part in path["parts"]) == approx(
                path["response_ms"], rel=0.01
            )
