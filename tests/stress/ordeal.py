"""A target that checks its own results, and a perfbpf that must leave nothing behind."""

import ctypes
import os
import platform
import re
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.paths import PERFBPF, workload
from harness.probes import leased_links
from harness.processes import TIMEOUT_S, read_line, spawn, wait_until
from harness.profiler import await_window, parse_profile

SCALE = int(os.environ.get("STRESS_SCALE", 1))
EARLIER = "an earlier profile\n"
SYS_BPF = {"x86_64": 321, "aarch64": 280}[platform.machine()]
GET_NEXT_ID = {"prog": 11, "map": 12, "link": 31}


class Storm:
    """The running workload storm.c."""

    def __init__(self, process):
        self.process, self.pid, self.expected = process, process.pid, 0
        self.wait()

    def start(self, kind, count):
        self.expected = count
        self.process.stdin.write(f"{kind} {count}\n".encode())

    def wait(self):
        assert read_line(self.process.stdout) == f"{self.expected}\n", "the target was harmed"

    def do(self, kind, count):
        self.start(kind, count)
        self.wait()


@contextmanager
def storming():
    with spawn(workload("storm"), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Storm(process)


def is_loaded(kind, number):
    """Asks for the next id, since opening the object would keep it alive."""
    attributes = (ctypes.c_uint32 * 3)(number - 1)
    failed = ctypes.CDLL(None).syscall(SYS_BPF, GET_NEXT_ID[kind], attributes, 12)
    return not failed and attributes[1] == number


def stop(pid):
    os.kill(pid, signal.SIGSTOP)
    assert os.waitid(os.P_PID, pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_STOPPED


def resume(pid):
    os.kill(pid, signal.SIGCONT)


@contextmanager
def main_thread_held(pid):
    """As if it were busy: the process's other threads run on."""
    seize, interrupt, detach = 0x4206, 0x4207, 17
    ptrace = ctypes.CDLL(None).ptrace
    assert ptrace(seize, pid, None, None) == ptrace(interrupt, pid, None, None) == 0
    os.waitpid(pid, 0)
    yield
    assert ptrace(detach, pid, None, None) == 0


class Profiler:
    """A running perfbpf, whose output file exists already."""

    def __init__(self, process, output):
        self.process, self.pid, self.output = process, process.pid, output
        self.objects = set()
        await_window(process)
        self.descriptors()
        assert {kind for kind, _ in self.still_loaded()} == set(GET_NEXT_ID)

    def descriptors(self):
        """What the kernel says of them all. It also notes the BPF objects among them."""
        text = ""
        for path in Path(f"/proc/{self.pid}/fdinfo").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                text += path.read_text()
        self.objects |= {("link", number) for number in leased_links(self.pid)}
        found = re.findall(r"^(prog|map|link)_id:\s+(\d+)", text, re.M)
        self.objects |= {(kind, int(number)) for kind, number in found}
        return text

    def still_loaded(self):
        return [each for each in self.objects if is_loaded(*each)]

    def stop_if(self, moment):
        """Leaves it stopped only if `moment` holds for its descriptors."""
        if not moment(self.descriptors()):
            return False
        stop(self.pid)
        if moment(self.descriptors()):
            return True
        resume(self.pid)
        return False

    def wait(self):
        """Returns its exit status, once nothing of it is left."""
        self.errors = self.process.communicate(timeout=TIMEOUT_S)[1].decode()
        wait_until(lambda: not self.still_loaded(), "its BPF objects to be freed")
        assert list(self.output.parent.glob(".perfbpf-*")) == []
        return self.process.returncode

    def result(self):
        assert self.wait() == 0, self.errors
        profile = parse_profile(self.output.read_text())
        print(profile["lost"], profile["checks"], profile["notes"], sep="\n")
        return profile

    def finish(self):
        self.process.send_signal(signal.SIGINT)
        resume(self.pid)
        return self.result()

    def kill(self):
        self.process.kill()
        assert self.wait() == -signal.SIGKILL
        assert self.output.read_text() == EARLIER


@contextmanager
def profiling(pid, *options, folder=None, mounts_of=None, stdout=subprocess.DEVNULL):
    """With `mounts_of`, perfbpf runs in that process's mount namespace, where `folder` is."""
    root = f"/proc/{mounts_of}/root" if mounts_of else ""
    under = ["nsenter", "--mount", "--target", mounts_of] if mounts_of else []
    with tempfile.TemporaryDirectory(dir=folder and f"{root}{folder}") as own:
        output = Path(own, "profile.json")
        output.write_text(EARLIER)
        command = [PERFBPF, "-p", pid, "-d", 0, "-o", str(output).removeprefix(root), *options]
        with spawn(*under, *command, stdout=stdout, stderr=subprocess.PIPE) as process:
            yield Profiler(process, output)


def losses(profile):
    return {name: count for name, count in profile["lost"].items() if count}
