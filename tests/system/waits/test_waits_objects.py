"""A wait names the object that it was for, when objects come and go or never give way."""

import subprocess
import sys

from harness.processes import read_line, spawn
from harness.profiler import profile_of
from harness.truth import settle


def test_files_that_reuse_an_inode_keep_their_own_names(disk_dir):
    script = f"""
import os
for segment in range(6):
    with open(f"{disk_dir}/{{segment}}", "wb", buffering=0) as file:
        for _ in range(20):
            file.write(b"x" * 4096)
            os.fsync(file.fileno())
    os.unlink(file.name)
"""
    profile = profile_of("--", sys.executable, "-c", script)
    synced = {wait["object"] for wait in profile["waits"] if wait["syscall"] == "fsync"}
    assert synced == {f"{disk_dir}/{segment}" for segment in range(6)}


def test_a_lock_that_is_never_released_is_called_a_deadlock():
    script = """
import ctypes
lock, mutex = ctypes.CDLL(None).pthread_mutex_lock, ctypes.create_string_buffer(64)
lock(mutex)
print(flush=True)
lock(mutex)
"""
    with spawn(sys.executable, "-c", script, stdout=subprocess.PIPE) as job:
        read_line(job.stdout)
        settle(job.pid)
        verdict = profile_of("-p", job.pid, "-d", 0.5)["verdict"]
    assert verdict["kind"] == "blocked"
    assert "deadlock" in verdict["text"]
