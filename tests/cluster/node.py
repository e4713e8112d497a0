"""A machine of the tests' own: a Debian root in new namespaces, with its container images."""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness.cgroups import cgroup_in
from harness.paths import PERFBPF
from harness.processes import command_line, read_line, spawn, wait_until

HERE = Path(__file__).parent
PACKAGING = HERE.parents[1] / "packaging"
STATIC = PERFBPF.parent / "static"
PATIENCE_S = 300
NAMESPACES = ["--pid", "--net", "--mount", "--uts", "--ipc", "--cgroup"]
REDIS_OPTIONS = ["--protected-mode", "no", "--save", "", "--enable-debug-command", "yes"]


def eventually(question, what):
    return wait_until(question, what, every_s=0.5, timeout_s=PATIENCE_S)


def _hierarchies():
    """Each mount point, with the cgroup to go under. Version 2 gives no controllers below ours."""
    own = dict(line.split(":")[1:] for line in Path("/proc/self/cgroup").read_text().split())
    for row in map(str.split, Path("/proc/self/mounts").read_text().splitlines()):
        if row[2] == "cgroup2":
            yield Path(row[1]), ""
        elif row[2] == "cgroup":
            options = set(row[3].split(","))
            (path,) = [path for names, path in own.items() if set(names.split(",")) <= options]
            yield Path(row[1]), path.rstrip("/")


def _inherit_cpus(group):
    """A new cpuset of version 1 is empty, and so admits no task."""
    for name in "cpuset.cpus", "cpuset.mems":
        if group.is_version_1 and (group.folder / name).exists():
            (group.folder / name).write_text((group.folder.parent / name).read_text())
    return group


def _joining(groups):
    return [word for group in groups for word in group.enter]


def _only_child(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


class Node:
    def __init__(self, root, pid, tops, stack):
        self.root, self.pid, self.tops, self.stack = root, pid, tops, stack
        self.units = {}

    def _unit(self, name):
        if name not in self.units:
            self.units[name] = [_inherit_cpus(top.child(name)) for top in self.tops]
        return self.units[name]

    def command(self, *words, unit="session.scope"):
        clean = ["env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/root"]
        enter = ["nsenter", "--target", self.pid, *NAMESPACES, "--root", "--wd"]
        return [*_joining(self._unit(unit)), *enter, *clean, *words]

    def attempt(self, *words, input=""):
        return subprocess.run(
            command_line(self.command(*words)),
            input=input,
            capture_output=True,
            text=True,
            timeout=PATIENCE_S,
        )

    def run(self, *words, input=""):
        result = self.attempt(*words, input=input)
        assert result.returncode == 0, f"{words}: {result.stdout}{result.stderr}"
        return result.stdout

    def start(self, program, *arguments):
        """In a cgroup named as systemd would, until the node ends. It logs to /var/log."""
        with (self.root / f"var/log/{program}.log").open("w") as log:
            command = self.command(program, *arguments, unit=f"{program}.service")
            self.stack.enter_context(spawn(*command, stdout=log, stderr=log))

    def interrupt(self, process):
        """nsenter waits outside the node, so Ctrl-C goes to its child."""
        os.kill(_only_child(process.pid), signal.SIGINT)

    def write(self, path, content):
        """Anything but text is written as JSON, which is YAML too."""
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def get(self, url, token=None, into="-"):
        """The body, or None unless the status is 200."""
        header = ["--header", f"Authorization: Bearer {token}"] if token else []
        result = self.attempt("busybox", "wget", "-q", "-O", into, *header, url)
        return None if result.returncode else result.stdout

    def _image_of(self, name, program, *arguments):
        libraries = re.findall(r"(/\S+) \(0x", self.attempt("ldd", program).stdout)
        self.run("mkdir", "-p", f"/images/{name}/root")
        self.run("cp", "-L", "--parents", program, *libraries, f"/images/{name}/root")
        recipe = f"FROM scratch\nCOPY root /\nENTRYPOINT {json.dumps([program, *arguments])}\n"
        self.write(f"/images/{name}/Containerfile", recipe)
        self.run("podman", "build", "-t", name, f"/images/{name}")

    def build_images(self):
        """localhost/perfbpf is from the shipped Containerfile, less the stage that compiles."""
        self._image_of("pause", "/usr/bin/busybox", "sleep", "inf")
        self._image_of("redis", "/usr/bin/redis-server", *REDIS_OPTIONS)
        shutil.copy(os.environ["PERFBPF_BASE_ROOT"], self.root / "images/base.tar")
        shutil.copytree(STATIC, self.root / "images/built/build/static")
        self.run("podman", "import", "/images/base.tar", "localhost/base")
        self.run(
            *("podman", "build", "-t", "perfbpf", "--build-arg", "BASE=localhost/base"),
            *("--build-context", "build=/images/built", "/packaging/kubernetes"),
        )


def _fill(root):
    subprocess.run(["tar", "-xf", os.environ["PERFBPF_NODE_ROOT"], "-C", root], check=True)
    shutil.copytree(PACKAGING, root / "packaging")
    shutil.copy(STATIC / "perfbpf", root / "usr/local/bin")
    (root / "etc/hosts").write_text("127.0.0.1 localhost node\n")
    (root / "etc/resolv.conf").write_text("nameserver 127.0.0.1\n")
    (root / "etc/containers/containers.conf").write_text(
        "[containers]\ndefault_ulimits = []\n"
        '[engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\n'
    )


@contextmanager
def booted(root):
    """Everything on it ends with the block, since its first process does."""
    _fill(root)
    name = f"perfbpf-test-{secrets.token_hex(4)}"
    with ExitStack() as stack:
        tops = [
            _inherit_cpus(stack.enter_context(cgroup_in(mount, f"{above}/{name}")))
            for mount, above in _hierarchies()
        ]
        unshare = ["unshare", "--fork", "--kill-child", *NAMESPACES]
        command = [*_joining(tops), *unshare, HERE / "node-init", root]
        first = stack.enter_context(spawn(*command, stdout=subprocess.PIPE))
        assert read_line(first.stdout) == "ready\n"
        machine = Node(root, _only_child(first.pid), tops, stack)
        machine.build_images()
        yield machine
