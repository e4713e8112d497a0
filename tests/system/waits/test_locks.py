"""Who holds a lock, and deadlocks."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from pytest import approx

from harness.paths import workload
from harness.processes import NEW_PID_NAMESPACE, read_line, spawn, wait_until
from harness.profiler import profile_of, profiling
from harness.stacks import marked_line
from harness.truth import descendants, settle
from harness.waits import assert_sums, blocked, describe, only, wait_in

BRIEF = ("-d", 0.15, "--heap", "off")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


def scene(*arguments, program="locks", under=()):
    """It plays at once."""
    return spawn(*under, workload(program), *arguments, stdout=subprocess.PIPE)


def tids(process, count):
    lines = [read_line(process.stdout).split() for _ in range(count)]
    return {name: int(tid) for name, tid in lines}


@contextmanager
def scenes(*commands):
    """Many at once, which have all come to rest: one profile serves them all."""
    with ExitStack() as stack:
        started = [stack.enter_context(command) for command in commands]
        for process in started:
            settle(process.pid)
        yield started


def ids(profile):
    return [finding["id"] for finding in profile["findings"]]


def cycles(profile, pid):
    found = [deadlock["threads"] for deadlock in profile["deadlocks"]]
    return [threads for threads in found if any(thread["pid"] == pid for thread in threads)]


def in_order(threads, first):
    start = [thread["name"] for thread in threads].index(first)
    return threads[start:] + threads[:start]


@pytest.mark.timed
@pytest.mark.parametrize("how", ["asleep", "busy"])
def test_the_slow_holder_is_blamed_and_not_the_last_waker(how):
    with scene("slow", how) as job:
        slow = tids(job, 1)["slow"]
        profile = profile_of("-p", job.pid, "-d", 0.6)
    wait, line = wait_in(profile, "look_up"), marked_line("locks.c", "slow")
    holder = wait["holders"][0]
    assert (holder["pid"], holder["tid"], holder["name"]) == (job.pid, slow, "slow")
    assert (holder["function"], holder["line"]) == ("rebuild", line)
    assert holder["share"] > 0.85 and 17 < holder["hold_ms"] < 40
    if how == "asleep":
        assert profile["waits"][wait["root"]]["reason"] == "sleep"
    else:
        assert wait["chain"].endswith("which is computing.")
    assert ids(profile)[0] == "lock_contention" and not profile["deadlocks"]
    for text in profile["verdict"]["text"], profile["findings"][0]["text"]:
        assert f"held by slow in rebuild (locks.c:{line})" in text
    assert_sums(profile)


@pytest.mark.timed
def test_holders_share_the_blame_by_the_waiting_that_they_cause():
    """One holds for 20 ms and one for 5 ms, about equally often."""
    with scene("two_slow") as job:
        tids(job, 2)
        profile = profile_of("-p", job.pid, "-d", 1)
    shares = {row["name"]: row["share"] for row in wait_in(profile, "look_up")["holders"]}
    assert 0.6 < shares["slow"] < 0.92 and 0.08 < shares["medium"] < 0.4, shares


@pytest.fixture(scope="module")
def stuck():
    """Programs that were stuck before perfbpf came, each with its profile."""
    commands = {
        "two": scene("cycle"),
        "three": scene("three"),
        "recursive": scene("cycle", "recursive"),
        "robust": scene("cycle", "robust"),
        "musl recursive": scene("cycle", "recursive", program="locks_musl"),
        "writer": scene("rwlock"),
        "join": scene("join"),
        "C++": scene(program="locks_cxx"),
        "namespace": scene("cycle", under=NEW_PID_NAMESPACE),
        "timed": scene("cycle", "timed"),
    }
    with scenes(*commands.values()) as jobs:
        pids = {name: job.pid for name, job in zip(commands, jobs)}
        (pids["namespace"],) = descendants(pids["namespace"])
        profile = profile_of("-p", ",".join(map(str, pids.values())), *BRIEF)
        for thread in (each for row in profile["deadlocks"] for each in row["threads"]):
            comm = Path(f"/proc/{thread['pid']}/task/{thread['tid']}/comm")
            assert comm.read_text().strip() == thread["name"]
    return {name: cycles(profile, pid) for name, pid in pids.items()}


def places(threads):
    return [(row["name"], row["lock"], row["function"], row["line"]) for row in threads]


@pytest.mark.parametrize("kind", ["two", "recursive", "robust", "musl recursive", "namespace"])
def test_a_deadlock_has_its_cycle_and_each_line(stuck, kind):
    (threads,) = stuck[kind]
    assert places(in_order(threads, "first")) == [
        ("first", "accounts", "debit", marked_line("locks.c", "debit")),
        ("second", "ledger", "credit", marked_line("locks.c", "credit")),
    ]


def test_a_cycle_of_three_is_in_the_order_of_waiting(stuck):
    (threads,) = stuck["three"]
    order = [(row["name"], row["lock"]) for row in in_order(threads, "first")]
    assert order == [("first", "accounts"), ("second", "journal"), ("third", "ledger")]


def test_a_cycle_can_lead_through_a_writer_or_a_join(stuck):
    (writer,), (join,) = stuck["writer"], stuck["join"]
    assert [row["lock"] for row in in_order(writer, "first")] == ["index_lock", "ledger"]
    assert [row["lock"] for row in in_order(join, "first")] == ["", "ledger"]
    assert in_order(join, "first")[0]["line"] == marked_line("locks.c", "join")


def test_a_deadlock_in_cxx_names_the_users_lines(stuck):
    (threads,) = stuck["C++"]
    lines = {marked_line("locks_cxx.cc", mark) for mark in ("debit", "credit")}
    assert {row["line"] for row in threads} == lines


def test_a_wait_with_a_timeout_is_no_deadlock(stuck):
    assert stuck["timed"] == []


def test_a_deadlock_that_forms_in_the_window_leads_although_it_is_killed():
    with spawn(workload("locks"), "cycle", **PIPES) as job:
        with profiling(job.pid, "--max-overhead", "50%", until_exit=True) as profile:
            job.stdin.write(b"\n")
            expected = tids(job, 2)
            time.sleep(0.9)  # threads are looked at four times a second
            job.send_signal(signal.SIGKILL)
    (threads,) = cycles(profile, job.pid)
    assert {row["name"]: row["tid"] for row in threads} == expected
    assert ids(profile) == ["deadlock"]
    for text in profile["verdict"]["text"], profile["findings"][0]["text"]:
        for mark in "debit", "credit":
            assert f"{mark} (locks.c:{marked_line('locks.c', mark)})" in text


def test_an_owner_that_is_not_recorded_is_not_guessed():
    with scenes(scene("cycle", program="locks_musl"), scene("rwlock", "reader")) as jobs:
        profile = profile_of("-p", ",".join(str(job.pid) for job in jobs), *BRIEF)
    assert not profile["deadlocks"]
    for lock, why in ("accounts", "does not record"), ("index_lock", "readers hold it"):
        wait = only(profile, object=lock)
        assert wait["holders"] == [] and why in wait["holder_unknown"]
        assert "whose holder is unknown" in wait["chain"]


@pytest.mark.parametrize("how", ["asleep", "busy"])
def test_a_lock_that_is_held_throughout_names_its_holder_and_where_it_is(how):
    with scene("stuck", how) as job:
        expected = tids(job, 2)
        profile = profile_of("-p", job.pid, "-d", 0.3, "-F", 999)
    wait = only(profile, object="ledger")
    (holder,) = wait["holders"]
    assert (holder["tid"], holder["still_holds"]) == (expected["holder"], True)
    assert (holder["function"], holder["share"]) == ("linger", approx(1))
    assert how == "busy" or holder["line"] == marked_line("locks.c", "linger")
    assert "held by holder, now in linger" in wait["chain"]
    assert not profile["deadlocks"]


def test_long_waits_for_locks_taken_in_one_order_are_no_deadlock():
    with scene("contended") as job:
        profile = profile_of("-p", job.pid, "-d", 0.8, "--max-overhead", "50%")
    assert max(wait["max_ms"] for wait in blocked(profile, "lock")) > 75
    assert not profile["deadlocks"] and "deadlock" not in ids(profile)


@pytest.mark.parametrize("early", [True, False])
def test_joins_and_conditions_are_not_mutexes(early):
    """glibc joins threads 2 and 3 on the values of a locked mutex, as musl does any."""
    with ExitStack() as stack:
        jobs = [
            stack.enter_context(spawn(*NEW_PID_NAMESPACE, workload(name), "joins", **PIPES))
            for name in ("locks", "locks_musl")
        ]

        def play():
            for job in jobs:
                job.stdin.write(b"\n")
                assert {read_line(job.stdout) for _ in range(2)} == {"idler 2\n", "idler 3\n"}
                settle(job.pid)

        wait_until(lambda: all(descendants(job.pid) for job in jobs), "the namespaces")
        if early:
            play()
        with profiling([job.pid for job in jobs], "--heap", "off") as profile:
            time.sleep(0.1) if early else play()
    for function in "join", "await_work":
        waits = [row for row in profile["waits"] if row["function"] == function]
        assert sum(row["count"] for row in waits if row["idle"]) >= 4, describe(profile)


FILE_LOCKS = """
import fcntl, os, struct, sys
def lock(kind, path, start=0, length=0):
    fd = os.open(path, os.O_RDWR | os.O_CREAT)
    if kind == "flock":
        fcntl.flock(fd, fcntl.LOCK_EX)
    else:
        command = fcntl.F_SETLKW if kind == "posix" else fcntl.F_OFD_SETLKW
        fcntl.fcntl(fd, command, struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, start, length, 0))
    return fd
def say(): print(os.getpid(), flush=True)
"""


def locker(stack, statements):
    """A process that runs the statements, and the pid that they print."""
    script = f"{FILE_LOCKS}\n{statements}\nsys.stdin.readline()"
    process = stack.enter_context(spawn(sys.executable, "-Sc", script, **PIPES))
    return process, int(read_line(process.stdout))


def await_file_waiters(pids):
    def waits(pid):
        return "lock" in (wchan := Path(f"/proc/{pid}/wchan").read_text()) or "setlk" in wchan

    wait_until(lambda: all(map(waits, pids)), "the waits for file locks")


def test_a_file_lock_names_the_process_that_has_it(tmp_path):
    expected, waiters = {}, []
    with ExitStack() as stack:
        for kind in "flock", "posix", "ofd":
            file = f"'{kind}', '{tmp_path}/{kind}'"
            _, expected[kind] = locker(stack, f"lock({file}, 10, 10); say()")
            if kind != "flock":
                locker(stack, f"lock({file}, 0, 10); say()")  # beside what is waited for
            waiters.append(locker(stack, f"say(); lock({file}, 10, 5)")[1])
        file = f"'flock', '{tmp_path}/inherited'"
        parent, expected["inherited"] = locker(stack, f"lock({file}); os.fork() and exit(); say()")
        os.waitid(os.P_PID, parent.pid, os.WEXITED | os.WNOWAIT)
        waiters.append(locker(stack, f"say(); lock({file})")[1])
        await_file_waiters(waiters)
        name = Path(f"/proc/{expected['ofd']}/comm").read_text().strip()
        profile = profile_of("-p", ",".join(map(str, [*waiters, expected["posix"]])), *BRIEF)
    for file, pid in expected.items():
        wait = only(profile, object=f"{tmp_path}/{file}")
        (holder,) = wait["holders"]
        assert (holder["pid"], holder["name"], holder["in_target"]) == (pid, name, file == "posix")
        assert f"held by {name} (pid {pid})" in wait["chain"]
    assert not profile["deadlocks"]


def test_a_file_lock_that_goes_with_its_holders_exit_names_it(tmp_path):
    file = f"'flock', '{tmp_path}/file'"
    with ExitStack() as stack:
        holder, _ = locker(stack, f"lock({file}); say()")
        waiter, _ = locker(stack, f"say(); lock({file}); say()")
        await_file_waiters([waiter.pid])
        with profiling(waiter.pid) as profile:
            time.sleep(0.05)
            holder.stdin.close()
            read_line(waiter.stdout)
    (row,) = only(profile, object=f"{tmp_path}/file")["holders"]
    assert (row["pid"], row["in_target"], row["still_holds"]) == (holder.pid, False, False)


def test_processes_deadlock_on_files_also_with_one_outside_the_target(tmp_path):
    with ExitStack() as stack:
        jobs = [
            locker(
                stack,
                f"lock('{kind}', '{tmp_path}/{kind}'); say(); input()\n"
                f"lock('{other}', '{tmp_path}/{other}')",
            )[0]
            for kind, other in (("flock", "ofd"), ("ofd", "flock"))
        ]
        for job in jobs:
            job.stdin.write(b"\n")
        await_file_waiters([job.pid for job in jobs])
        profile = profile_of("-p", jobs[0].pid, *BRIEF)
    (threads,) = cycles(profile, jobs[0].pid)
    assert [(row["pid"], row["lock"], row["in_target"]) for row in threads] == [
        (jobs[0].pid, f"{tmp_path}/ofd", True),
        (jobs[1].pid, f"{tmp_path}/flock", False),
    ]
    assert ids(profile)[0] == "deadlock"
