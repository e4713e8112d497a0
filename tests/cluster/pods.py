"""Redis as a pod, and its clients."""

import re

# About 2 ms of CPU time.
SCRIPT = "local n = 0 for i = 1, 200000 do n = n + i end return n"


def redis_spec(**container):
    return {
        "terminationGracePeriodSeconds": 1,
        "containers": [
            {"name": "redis", "image": "localhost/redis", "imagePullPolicy": "Never", **container}
        ],
    }


def pod(namespace, name, spec):
    metadata = {"namespace": namespace, "name": name}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def deployment(namespace, name, replicas, spec):
    labels = {"app": name}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": spec},
        },
    }


def redis_cpu_s(node, address):
    """By Redis's own count. Asking is one request."""
    info = node.run("redis-cli", "-h", address, "info", "cpu")
    return sum(map(float, re.findall(r"^used_cpu_(?:sys|user):(\S+)", info, re.M)))


def benchmark(node, address, count, clients, *command):
    """The requests a second, and their mean time in seconds, as the client saw them."""
    options = "-h", address, "-n", count, "-c", clients, "--csv"
    row = node.run("redis-benchmark", *options, *command).splitlines()[-1].split('","')
    return float(row[1]), float(row[2]) / 1000
