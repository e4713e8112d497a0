"""A Debian root that systemd has booted, in namespaces and cgroups of its own."""

import ctypes
import os
import secrets
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.cgroups import cgroup, mount_point
from harness.processes import run, spawn, wait_until
from harness.truth import descendants

NSPAWN = (
    *("systemd-nspawn", "--quiet", "--boot", "--console=pipe", "--private-network"),
    *("--register=no", "--keep-unit", "--link-journal=no", "--resolv-conf=off", "--timezone=off"),
    # What a host has, and a container lacks. It is for the unit to keep or drop.
    "--capability=CAP_BPF,CAP_PERFMON,CAP_SYSLOG,CAP_IPC_LOCK",
    "--system-call-filter=bpf perf_event_open",
)
# nspawn keeps its state in /run. The container's own /proc/sys is read-only by default.
APART = "mount -t tmpfs none /run; mount --bind -o ro /proc/sys /proc/sys"


@dataclass
class Machine:
    folder: Path
    init: int

    def run(self, *words, check=True):
        enter = ("nsenter", "--target", self.init, "--all")
        return run(*enter, *words, check=check, env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})

    def show(self, unit, name):
        return self.run("systemctl", "show", "--value", "--property", name, unit).stdout.strip()

    def journal(self, unit):
        """Of its present run."""
        run_id = self.show(unit, "InvocationID")
        return self.run("journalctl", "--output=cat", f"_SYSTEMD_INVOCATION_ID={run_id}").stdout


def _find_init(nspawn):
    def inits():
        assert nspawn.poll() is None, nspawn.stderr.read().decode()
        return [
            pid
            for pid in descendants(nspawn.pid)[:2]
            if Path(f"/proc/{pid}/root/run/systemd/private").exists()
        ]

    wait_until(inits, "systemd to start")
    return inits()[0]


@contextmanager
def _in_network_of(pid):
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as home, open(f"/proc/{pid}/ns/net") as away:
        assert libc.setns(away.fileno(), 0) == 0, os.strerror(ctypes.get_errno())
        try:
            yield
        finally:
            assert libc.setns(home.fileno(), 0) == 0


@contextmanager
def booted(folder):
    """Within the block, loopback is the machine's."""
    name = f"perfbpf-test-{secrets.token_hex(4)}"
    hierarchies = {mount_point(controller): controller for controller in ("name=systemd", None)}
    with ExitStack() as stack:
        groups = [stack.enter_context(cgroup(each, name)) for each in hierarchies.values()]
        command = [word for group in groups for word in group.enter]
        command += ["unshare", "--mount", "sh", "-ec", f'{APART}; exec "$@"', "sh"]
        command += [*NSPAWN, f"--machine={name}", f"--directory={folder}"]
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        options["env"] = {**os.environ, "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1"}
        nspawn = stack.enter_context(spawn(*command, stop=signal.SIGTERM, **options))
        machine = Machine(folder, _find_init(nspawn))
        machine.run("systemctl", "is-system-running", "--wait", check=False)
        stack.enter_context(_in_network_of(machine.init))
        yield machine
