"""Targets that say whether they are well, and the traps that probes leave in their code."""

import os
import platform
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from .paths import workload
from .processes import read_line, run, spawn, wait_until
from .truth import descendants

COLLECTING = """
import ctypes, gc, os, struct, sys

def fork(into=None):
    if not into:
        return os.fork()
    # clone3 with CLONE_INTO_CGROUP, and SIGCHLD
    arguments = struct.pack("Q24xQ40xQ", 1 << 33, 17, os.open(into, os.O_RDONLY))
    return ctypes.PyDLL(None).syscall(435, arguments, len(arguments))

gc.freeze()
for line in sys.stdin:
    if line.startswith("fork"):  # the child answers from now on
        if fork(*line.split()[1:]):
            os.wait()
            break
        continue
    gc.collect()
    os.write(1, b"well\\n")
"""
TRAP = {"x86_64": b"\xcc", "aarch64": b"\xa0\x00\x20\xd4"}[platform.machine()]
PAGE = os.sysconf("SC_PAGE_SIZE")
PRESENT, OF_A_FILE = 1 << 63, 1 << 61


class Patient:
    """A process that answers each line with "well"."""

    def __init__(self, process, busy_place, pid=None):
        self.process, self.pid = process, pid or process.pid
        self.busy_place = busy_place  # in gdb's words: code that it runs before it answers
        self.check()
        self.code = []
        for line in Path(f"/proc/{self.pid}/maps").read_text().splitlines():
            span, mode, offset, _, inode, *path = line.split()
            if mode == "r-xp" and inode != "0":
                start, end = (int(word, 16) for word in span.split("-"))
                self.code.append((start, end, int(offset, 16), path[0]))

    def ask(self):
        with suppress(BrokenPipeError):
            self.process.stdin.write(b"\n")

    def check(self):
        self.ask()
        self.expect_well()

    def expect_well(self):
        assert read_line(self.process.stdout) == "well\n", f"it ended: {self.process.wait()}"

    def fork(self, into_cgroup=""):
        """Of a collecting one. Returns the child."""
        self.process.stdin.write(f"fork {into_cgroup}\n".encode())
        self.check()
        (child,) = set(descendants(self.pid)) - {self.pid}
        return Patient(self.process, self.busy_place, child)

    def _read(self, name, size, at):
        with open(f"/proc/{self.pid}/{name}", "rb", buffering=0) as file:
            return os.pread(file.fileno(), size, at)

    def traps(self):
        """The addresses at which its code differs from its files. Such a page is its own."""
        found = []
        for start, end, offset, path in self.code:
            entries = self._read("pagemap", (end - start) // PAGE * 8, start // PAGE * 8)
            for index, entry in enumerate(memoryview(entries).cast("Q")):
                if entry & (PRESENT | OF_A_FILE) != PRESENT:
                    continue
                with open(path, "rb") as file:
                    clean = os.pread(file.fileno(), PAGE, offset + index * PAGE)
                at = start + index * PAGE
                now = self._read("mem", PAGE, at)
                changed = [i for i, (a, b) in enumerate(zip(clean, now)) if a != b]
                found += {at + i - i % len(TRAP) for i in changed}
        return sorted(found)

    def await_traps(self):
        """Waits for a trap, and returns them all with a quick test of whether one is there."""
        addresses = spin_until(self.traps, "a probe")
        return addresses, lambda: self._read("mem", len(TRAP), addresses[0]) == TRAP

    def is_traced(self):
        return "TracerPid:\t0\n" not in Path(f"/proc/{self.pid}/status").read_text()


def spin_until(condition, what):
    """For what lasts a few milliseconds."""
    return wait_until(condition, what, every_s=0.0002)


@contextmanager
def _patient(busy_place, *command):
    with spawn(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Patient(process, busy_place)


@contextmanager
def churning(pause_us=500):
    """The workload churn.c. With a pause, bursts are long.

    Its C library is a copy. The kernel takes a probe out of every process that was ever probed in
    that file, with any breakpoint in its place, and other tools on the machine may be probing it.
    """
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(run("gcc", "-print-file-name=libc.so.6").stdout.strip(), folder)
        command = ["env", f"LD_LIBRARY_PATH={folder}", workload("churn"), pause_us]
        with _patient("malloc", *command) as patient:
            yield patient


def collecting():
    """A Python that collects garbage once for each line."""
    return _patient("write", "/usr/bin/python3", "-c", COLLECTING)


def keepers(pid):
    """The processes that hold a perfbpf's probes."""
    found = []
    for child in descendants(pid):
        with suppress(FileNotFoundError, ProcessLookupError):
            if Path(f"/proc/{child}/comm").read_text() == "perfbpf-keeper\n":
                found.append(child)
    return found


def leased_links(pid):
    found = set()
    for keeper in keepers(pid):
        with suppress(OSError):  # a thread of it has just ended
            for path in Path(f"/proc/{keeper}").glob("task/*/fdinfo/*"):
                found |= set(map(int, re.findall(r"^link_id:\s+(\d+)", path.read_text(), re.M)))
    return found


def send_to_all(pid, number):
    """As `pkill perfbpf` would."""
    os.kill(pid, number)
    for keeper in keepers(pid):
        with suppress(ProcessLookupError):
            os.kill(keeper, number)


class Gdb:
    """One gdb, which attaches again and again. Without debug files it is at its quickest."""

    PROMPT = "--ready--\n"

    def __init__(self, process):
        self.process = process
        self.do("set confirm off", "set debug-file-directory", "set print thread-events off")

    def start(self, *commands):
        lines = (*commands, f"echo \\n{self.PROMPT[:-1]}\\n")
        self.process.stdin.write("".join(f"{line}\n" for line in lines).encode())

    def finish(self):
        text = ""
        while not text.endswith(self.PROMPT):
            line = read_line(self.process.stdout)
            assert line, f"gdb ended: {text}"
            text += line
        return text

    def do(self, *commands):
        self.start(*commands)
        return self.finish()


@contextmanager
def gdb():
    command = ["gdb", "--quiet", "--nx", "-iex", "set auto-load off"]
    command += ["-iex", "set debuginfod enabled off"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with spawn(*command, **pipes) as process:
        yield Gdb(process)
