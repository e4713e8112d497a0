"""Cgroups of the tests' own, which end with their block."""

import errno
import os
import secrets
from contextlib import contextmanager
from pathlib import Path

from .processes import wait_until


def mount_point(controller=None):
    """Of the version 1 hierarchy that has the controller, else of version 2."""
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    found = [row[1] for row in mounts if row[2] == "cgroup" and controller in row[3].split(",")]
    found += [row[1] for row in mounts if row[2] == "cgroup2"]
    assert found, f"no cgroup hierarchy for {controller or 'version 2'} is mounted"
    return Path(found[0])


class Cgroup:
    def __init__(self, mount, path):
        self.mount, self.path = mount, path
        self.folder = mount / path.lstrip("/")
        self.folder.mkdir(parents=True)
        self.is_version_1 = (self.folder / "tasks").exists()

    def child(self, path):
        return Cgroup(self.mount, f"{self.path}/{path}")

    def add(self, pid):
        (self.folder / "cgroup.procs").write_text(str(pid))

    @property
    def enter(self):
        """Words that run the command after them in this cgroup."""
        return ["sh", "-c", 'echo $$ > "$0" && exec "$@"', self.folder / "cgroup.procs"]

    def set_quota(self, cores, period_us=100_000):
        quota_us = round(cores * period_us)
        if self.is_version_1:
            (self.folder / "cpu.cfs_period_us").write_text(str(period_us))
            (self.folder / "cpu.cfs_quota_us").write_text(str(quota_us))
            return
        for above in reversed(Path(self.path).parents):
            (self.mount / above.relative_to("/") / "cgroup.subtree_control").write_text("+cpu")
        (self.folder / "cpu.max").write_text(f"{quota_us} {period_us}")

    def run_before_others(self, pid):
        self.set_quota(2 * os.cpu_count())  # out of reach; on version 2 it turns the controller on
        file, most = ("cpu.shares", 262_144) if self.is_version_1 else ("cpu.weight", 10_000)
        (self.folder / file).write_text(str(most))
        self.add(pid)

    def _stat(self):
        return dict(line.split() for line in (self.folder / "cpu.stat").read_text().splitlines())

    def cpu_s(self):
        """On version 2. Unlike a process's CPU clock, it has the end of each thread's exit."""
        return int(self._stat()["usage_usec"]) / 1e6

    def throttled_s(self):
        """By cpu.stat, which adds a throttled spell only when it ends."""
        stat = self._stat()
        if self.is_version_1:
            return int(stat["throttled_time"]) / 1e9
        return int(stat["throttled_usec"]) / 1e6


def _removed(folder):
    try:
        folder.rmdir()
    except OSError as error:
        assert error.errno == errno.EBUSY, error
        return False
    return True


def _remove_tree(folder):
    for child in filter(Path.is_dir, folder.iterdir()):
        _remove_tree(child)
    wait_until(lambda: _removed(folder), f"{folder} to empty")


@contextmanager
def cgroup_in(mount, path):
    """Its processes must end before the block does."""
    top = Cgroup(mount, path)
    try:
        yield top
    finally:
        _remove_tree(top.folder)


def cgroup(controller=None, name=None):
    """At the top of the controller's hierarchy."""
    name = name or f"perfbpf-test-{secrets.token_hex(4)}"
    return cgroup_in(mount_point(controller), f"/{name}")
