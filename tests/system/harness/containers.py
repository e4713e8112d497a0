"""A real container, by runc, with no network; and the files in which runtimes name theirs."""

import json
import os
from contextlib import contextmanager

from .processes import run, wait_until
from .stacks import staged


@contextmanager
def staged_in_container(bundle, *command):
    """Like `staged`, with `bundle`/rootfs as its root. `.pid` is the host's; inside, it is 1."""
    run("runc", "spec", cwd=bundle)
    config = json.loads((bundle / "config.json").read_text())
    config["process"].update(terminal=False, args=[str(word) for word in command], rlimits=[])
    (bundle / "config.json").write_text(json.dumps(config))
    runc = ["runc", "--root", bundle / "state"]
    name, pid_file = f"perfbpf-test-{os.getpid()}", bundle / "pid"
    try:
        with staged(*runc, "run", "--bundle", bundle, "--pid-file", pid_file, name) as stage:
            wait_until(pid_file.exists, "the container's PID")
            stage.pid = int(pid_file.read_text())
            yield stage
    finally:
        run(*runc, "delete", "--force", name, check=False)


def with_state(host):
    """Words that run a command with `host`'s run/ and var/ in place of the machine's."""
    for name in "run", "var":
        (host / name).mkdir(parents=True, exist_ok=True)
    script = 'mount --bind "$0/run" /run && mount --bind "$0/var" /var && exec "$@"'
    return ["unshare", "--mount", "--propagation", "private", "sh", "-c", script, host]


def write_json(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))


def pod_container(host, id, namespace, pod, name, state="run"):
    """Writes what containerd does for a pod's container. The pause container has no name."""
    facts = {"container-name": name, "sandbox-name": pod, "sandbox-namespace": namespace}
    write_json(
        host / state / f"containerd/io.containerd.runtime.v2.task/k8s.io/{id}/config.json",
        {"annotations": {f"io.kubernetes.cri.{key}": text for key, text in facts.items() if text}},
    )
