"""The shipped manifests in a real cluster: what Prometheus and `--container` see of a pod."""

import gzip
import json
import re
import secrets
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from pytest import approx

from harness.processes import spawn
from node import eventually
from pods import SCRIPT, benchmark, pod, redis_cpu_s, redis_spec

PROD = '{namespace="prod", pod="cache", container="redis"}'
STAGING = PROD.replace("prod", "staging")
BRIEF = "-d", "500ms", "--json"


@pytest.fixture(scope="module")
def caches(cluster):
    """The addresses of two pods of one name."""
    for namespace in "prod", "staging":
        cluster.namespace(namespace)
        resources = {"limits": {"cpu": "1"}, "requests": {"cpu": "10m"}}
        cluster.apply(pod(namespace, "cache", redis_spec(resources=resources)))
    addresses = {name: cluster.await_pods(name, 1)["cache"] for name in ("prod", "staging")}
    for address in addresses.values():
        eventually(lambda: ping(cluster, address), "Redis")
    return addresses


def ping(cluster, address):
    return "PONG" in cluster.node.attempt("redis-cli", "-h", address, "ping").stdout


def url(cluster, path):
    (address,) = cluster.pods("perfbpf").values()
    return f"http://{address}:9477{path}"


def totals(cluster, selector):
    cluster.await_scrape()
    names = "requests_total", "request_duration_seconds_sum", "cpu_seconds_total"
    return [cluster.value(f"perfbpf_{name}{selector}") for name in names]


def health(cluster, selector):
    return [labels["state"] for labels, _ in cluster.query(f"perfbpf_health{selector} == 1")]


def test_the_job_is_perfbpf_and_the_nodes_own_services_have_no_pod(cluster):
    ((labels, _),) = cluster.query('perfbpf_cpu_seconds_total{service="kubelet.service"}')
    assert labels.keys() == {"__name__", "job", "instance", "service"}
    assert (labels["job"], labels["instance"]) == ("perfbpf", "node")


def test_perfbpf_runs_without_the_capabilities_that_it_started_with(cluster):
    (pid,) = cluster.node.run("busybox", "pidof", "perfbpf").split()
    status = cluster.node.run("cat", f"/proc/{pid}/status")
    sys_admin, setpcap = 1 << 21, 1 << 8
    assert not int(re.search(r"CapBnd:\t(\w+)", status)[1], 16) & (sys_admin | setpcap)
    assert "Seccomp:\t2" in status
    assert "warning" not in cluster.kubectl("-n", "perfbpf", "logs", "daemonset/perfbpf")


def test_x_r_and_d_of_a_pod_are_its_clients(cluster, caches):
    count = 2000
    before, other_before = totals(cluster, PROD), totals(cluster, STAGING)
    own_s = -redis_cpu_s(cluster.node, caches["prod"])
    _, mean_s = benchmark(cluster.node, caches["prod"], count, 1, "eval", SCRIPT, 0)
    own_s += redis_cpu_s(cluster.node, caches["prod"])
    requests, seconds, cpu_s = (now - then for now, then in zip(totals(cluster, PROD), before))
    print(f"{requests=} R={seconds / requests:.6f} {mean_s=} {cpu_s=:.3f} {own_s=:.3f}")
    assert count <= requests <= count + 5
    # The client's own wait for a CPU is in its time only.
    assert 0.6 * mean_s <= seconds / requests <= 1.02 * mean_s
    assert cpu_s == approx(own_s, rel=0.03)
    assert totals(cluster, STAGING)[0] == other_before[0]
    assert cluster.value(f"perfbpf_cpu_cores{PROD}") == 1
    eventually(lambda: health(cluster, PROD) == ["healthy"], "health")
    rates = cluster.query('service:perfbpf_requests:rate5m{service="cache/redis"}')
    assert {labels["namespace"] for labels, _ in rates} == {"prod", "staging"}


def test_a_pod_that_answers_no_one_is_hung_and_its_namesake_is_not(cluster, caches):
    def client(*words):
        command = cluster.node.command("redis-cli", "-h", caches["prod"], *words)
        return spawn(*command, stdout=subprocess.DEVNULL)

    with client("debug", "sleep", 15) as sleeper, client("-r", 50, "-i", 0.1, "ping"):
        eventually(lambda: health(cluster, PROD) == ["hung"] or sleeper.poll() == 0, "the hang")
        assert health(cluster, PROD) == ["hung"] and health(cluster, STAGING) == ["healthy"]
        eventually(lambda: health(cluster, PROD) == ["healthy"], "the end of the hang")


def test_container_finds_a_pod_by_name_on_the_node_and_in_the_daemonset(cluster, caches):
    in_pod = "kubectl", "-n", "perfbpf", "exec", "daemonset/perfbpf", "--"
    for before in (), (*in_pod, "nsenter", "--cgroup=/proc/1/ns/cgroup"):
        perfbpf = *before, "perfbpf", "--container"
        assert "prod/cache, staging/cache" in cluster.node.attempt(*perfbpf, "cache").stderr
        whole = json.loads(cluster.node.run(*perfbpf, "prod/cache", *BRIEF))
        one = json.loads(cluster.node.run(*perfbpf, "staging/cache/redis", *BRIEF))
        assert {(row["namespace"], row["pod"], row["container"]) for row in whole["groups"]} == {
            ("prod", "cache", "redis"),
            ("prod", "cache", ""),
        }
        assert [row["namespace"] for row in one["groups"]] == ["staging"]
        assert [row["name"] for row in one["processes"]] == ["redis-server"]


def test_a_profile_on_demand_names_a_pods_functions(cluster, caches):
    with ThreadPoolExecutor(1) as pool:
        address = url(cluster, "/debug/pprof/profile?seconds=2")
        profile = pool.submit(cluster.node.get, address, cluster.token, "/tmp/cpu.pb.gz")
        while not profile.done():
            benchmark(cluster.node, caches["prod"], 200, 1, "eval", SCRIPT, 0)
    assert b"evalGenericCommand" in gzip.open(cluster.node.root / "tmp/cpu.pb.gz").read()


def test_a_container_keeps_its_series_through_a_restart(cluster, caches):
    before = totals(cluster, STAGING)[0]
    cluster.node.attempt("redis-cli", "-h", caches["staging"], "shutdown", "nosave")
    eventually(lambda: ping(cluster, caches["staging"]), "the restart")
    benchmark(cluster.node, caches["staging"], 500, 1, "ping")
    assert totals(cluster, STAGING)[0] - before == approx(500, abs=5)
    assert len(cluster.query('perfbpf_cpu_seconds_total{service=~".*cache.*"}')) == 2


def test_a_resized_pod_has_its_new_quota(cluster, caches):
    container = {"name": "redis", "resources": {"limits": {"cpu": "500m"}}}
    patch = json.dumps({"spec": {"containers": [container]}})
    cluster.kubectl("-n", "prod", "patch", "pod", "cache", "--subresource=resize", "-p", patch)
    eventually(lambda: cluster.query(f"perfbpf_cpu_cores{PROD} == 0.5"), "the new quota")


def test_only_the_secrets_present_token_is_admitted(cluster):
    metrics, old = url(cluster, "/metrics"), cluster.token
    assert cluster.node.get(metrics) is None and cluster.node.get(metrics, old)
    cluster.token = secrets.token_hex(32)
    patch = json.dumps({"stringData": {"token": cluster.token}})
    cluster.kubectl("-n", "perfbpf", "patch", "secret", "perfbpf", "-p", patch)
    eventually(lambda: cluster.node.get(metrics, cluster.token), "the new token")
    cluster.node.write("/etc/prometheus/token", cluster.token)
    assert cluster.node.get(metrics, old) is None
