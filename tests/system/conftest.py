"""Fixtures of the system tests. Those that profile need root."""

import ctypes
import fcntl
import os
import shutil
import socket
import struct
import tempfile
from pathlib import Path

import pytest

from harness import paths
from harness.processes import run


@pytest.fixture(scope="session")
def perfbpf():
    """The binary under test."""
    assert paths.PERFBPF.is_file(), f"{paths.PERFBPF} is missing: run make, or set PERFBPF"
    return paths.PERFBPF


@pytest.fixture(scope="session")
def workloads():
    """The folder of built workloads."""
    assert paths.WORKLOADS.is_dir(), f"{paths.WORKLOADS} is missing: run make workloads"
    return paths.WORKLOADS


@pytest.fixture
def public_dir():
    """Like tmp_path, but other users can enter it, and a socket's path in it is short."""
    with tempfile.TemporaryDirectory(prefix="perfbpf-test-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture
def copy(perfbpf, public_dir):
    """The binary under test, where other users can run it."""
    return shutil.copy(perfbpf, public_dir)


@pytest.fixture
def disk_dir():
    """A folder on a real disk: /tmp is often in memory, where nothing waits for a sync."""
    with tempfile.TemporaryDirectory(prefix="perfbpf-test-", dir="/var/tmp") as folder:
        kind = run("stat", "-f", "-c", "%T", folder).stdout.strip()
        assert kind not in ("tmpfs", "ramfs"), "/var/tmp must be on a disk"
        yield Path(folder).resolve()


@pytest.fixture(params=["default", "without_socket_tracepoints"])
def each_socket_path(request, monkeypatch):
    """Runs a test a second time on the path that kernels before 6.3 take."""
    if request.param != "default":
        monkeypatch.setenv("PERFBPF_WITHOUT", "socket_tracepoints")


@pytest.fixture(scope="session", autouse=True)
def priority():
    """On a loaded machine, a server that has to queue for a CPU is rightly called starved."""
    if os.geteuid() == 0:
        os.setpriority(os.PRIO_PROCESS, 0, -10)


@pytest.fixture
def loopback_only():
    """A network namespace of the test's own, for a server that listens on every address."""
    clone_newnet, set_flags, flag_up = 0x40000000, 0x8914, 1
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as home:
        assert libc.unshare(clone_newnet) == 0, os.strerror(ctypes.get_errno())
        with socket.socket() as control:
            fcntl.ioctl(control, set_flags, struct.pack("16sH22x", b"lo", flag_up))
        yield
        assert libc.setns(home.fileno(), clone_newnet) == 0
