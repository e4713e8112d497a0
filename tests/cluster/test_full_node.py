"""A node with as many pods as Kubernetes allows by default, which keep being replaced."""

import re

from node import eventually
from pods import deployment, pod, redis_spec

PODS, REPLACED, ROUNDS, PINGS = 110, 30, 4, 20
MB = 1e6


def ping_each(cluster, addresses):
    script = (
        'for host; do until redis-cli -h "$host" -r "$0" ping >/dev/null; do sleep 0.1; done; done'
    )
    cluster.node.run("sh", "-c", script, PINGS, *addresses)


def by_pod(cluster, expression):
    return {labels["pod"]: value for labels, value in cluster.query(expression)}


def test_no_service_is_lost_and_memory_stays_flat(cluster):
    cluster.namespace("fleet")
    cluster.apply(deployment("fleet", "cache", PODS, redis_spec()))
    served, memory = set(), []
    for round in range(ROUNDS + 1):
        pods = cluster.await_pods("fleet", PODS)
        ping_each(cluster, [pods[name] for name in pods.keys() - served])
        served |= pods.keys()
        cluster.await_scrape()
        counts = by_pod(cluster, 'perfbpf_requests_total{namespace="fleet", container="redis"}')
        assert {name: counts.get(name) for name in pods} == dict.fromkeys(pods, PINGS)
        assert (
            pods.keys() <= by_pod(cluster, 'perfbpf_health{pod!="", state="healthy"} == 1').keys()
        )
        memory.append(cluster.value("perfbpf_self_memory_bytes") / MB)
        if round < ROUNDS:
            cluster.kubectl("-n", "fleet", "delete", "pod", *list(pods)[:REPLACED])
    print(f"{len(served)} pods; perfbpf's MB after each round: {memory}")
    assert len(served) == PODS + ROUNDS * REPLACED
    assert max(memory) - memory[1] < 5

    ever = cluster.query("last_over_time(perfbpf_cpu_seconds_total[1h])")
    odd = re.compile(r"other|[0-9a-f]{12}|.*/POD|.* \(/.*")
    assert [labels for labels, _ in ever if odd.fullmatch(labels["service"])] == []
    assert {labels["pod"] for labels, _ in ever if labels.get("namespace") == "fleet"} == served
    assert cluster.query("perfbpf_lost_total > 0") == []
    assert cluster.query("ALERTS{alertstate='firing'}") == []
    assert cluster.kubectl("-n", "perfbpf", "logs", "daemonset/perfbpf").count("serving") == 1


def test_pods_that_live_for_a_second_have_their_names(cluster):
    cluster.namespace("jobs")
    names = {f"job-{number}" for number in range(10)}
    spec = redis_spec(name="work", image="localhost/pause", command=["/usr/bin/busybox"])
    spec["containers"][0]["args"] = ["sleep", "1"]
    cluster.apply(*(pod("jobs", name, spec | {"restartPolicy": "Never"}) for name in names))
    phases = "-n", "jobs", "get", "pods", "-o", "jsonpath={.items[*].status.phase}"
    eventually(lambda: cluster.kubectl(*phases).split() == ["Succeeded"] * len(names), "the jobs")
    cluster.await_scrape()
    assert by_pod(cluster, 'perfbpf_cpu_seconds_total{namespace="jobs"}').keys() == names
