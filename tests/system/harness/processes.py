"""Starting and stopping child processes."""

import os
import select
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

from .paths import workload

TIMEOUT_S = 60
CLIENT_CPU = min(os.sched_getaffinity(0))
SERVER_CPU = max(os.sched_getaffinity(0))
NEW_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]


def command_line(command, cpu=None):
    """The command as strings, pinned to `cpu` if one is given."""
    pin = [] if cpu is None else ["taskset", "-c", cpu]
    return [str(word) for word in (*pin, *command)]


def run(*command, cpu=None, check=True, **options):
    """Runs a command to its end, and captures its output as text."""
    options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run(
        command_line(command, cpu), capture_output=True, text=True, timeout=TIMEOUT_S, **options
    )
    assert not check or result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
    return result


@contextmanager
def spawn(*command, cpu=None, stop=signal.SIGKILL, **options):
    """Runs a command in a process group of its own, which ends with the block."""
    options.setdefault("stdin", subprocess.DEVNULL)
    # Not a new session: its scheduler autogroup would cancel the tests' raised priority.
    with subprocess.Popen(
        command_line(command, cpu), bufsize=0, preexec_fn=os.setpgrp, **options
    ) as process:
        try:
            yield process
        finally:
            if process.returncode is None:
                _stop_group(process.pid, stop)


def _stop_group(pid, stop):
    """The leader is left unreaped, so its id cannot have passed to a stranger."""
    os.kill(pid, stop)
    try:
        wait_until(lambda: os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT | os.WNOHANG), "exit")
    finally:
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)


def wait_until(condition, what, every_s=0.01, timeout_s=TIMEOUT_S):
    """Returns the condition's first value that is true."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(every_s)
    return value


def read_line(pipe):
    """The next line of an unbuffered pipe, or "" at its end."""
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    assert poll.poll(TIMEOUT_S * 1000), "timed out waiting for a line"
    return pipe.readline().decode(errors="replace")


class Batch:
    """The running workload batch.c."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        self.wait()

    def start(self, step, amount=0):
        self.process.stdin.write(f"{step} {amount}\n".encode())

    def wait(self):
        assert read_line(self.process.stdout) == "ready\n"

    def do(self, step, amount=0):
        self.start(step, amount)
        self.wait()

    def ask(self, step, amount=0):
        """For a step that prints a number."""
        self.start(step, amount)
        number = int(read_line(self.process.stdout))
        self.wait()
        return number

    def exit(self):
        self.start("exit")
        assert self.process.wait(TIMEOUT_S) == 0


@contextmanager
def batch(cpu=None):
    with spawn(workload("batch"), cpu=cpu, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        yield Batch(job)


@contextmanager
def neighbours(count, cpu, group=None):
    """Processes that spin on one CPU."""
    with ExitStack() as stack:
        for _ in range(count):
            neighbour = stack.enter_context(batch(cpu))
            if group:
                group.add(neighbour.pid)
            neighbour.start("spin", TIMEOUT_S * 1000)
        yield
