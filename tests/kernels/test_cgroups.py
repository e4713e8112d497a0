"""cgroup v2, whose controllers a host with hybrid cgroups cannot offer, and the whole machine."""

import pytest
from pytest import approx


def limit(profile, name):
    (row,) = [row for row in profile["budgets"] if row["name"] == name]
    return row


@pytest.mark.scene("members")
def test_members_are_those_below_the_cgroup_while_they_are_there(played):
    profile = played.profile()
    nested, leaver, joiner, late, stranger = (
        played.number(f"{name}.pid") for name in ("nested", "leaver", "joiner", "late", "stranger")
    )
    assert (profile["target"]["kind"], profile["target"]["cgroup"]) == ("cgroup", "/shop")
    assert {nested, leaver, joiner, late} <= profile.pids
    assert stranger not in profile.pids
    assert profile.process(nested)["cgroup"] == "/shop/a/deep"
    # The shell that starts the late one can ask for its parent too.
    assert profile.syscalls["getppid"]["count"] in (4321, 4322)
    assert profile.process(joiner)["cpu"]["seconds"] == approx(0.1, rel=0.2)
    assert profile.process(leaver)["cpu"]["seconds"] < 0.02


@pytest.mark.scene("members")
def test_memory_near_its_limit_is_an_alert(played):
    profile = played.profile()
    memory = limit(profile, "memory")
    assert memory["limit"] == profile["memory"]["limit_bytes"] == 40 * 2**20
    assert memory["used"] == approx(played.number("memory.current"), rel=0.1)
    assert memory["alert"]


@pytest.mark.scene("quota")
def test_a_thread_under_a_quota_is_throttled(played):
    profile, client = played.profile(), played.figures("load")
    throttled_us = (
        played.figures("after")["throttled_usec"] - played.figures("before")["throttled_usec"]
    )
    assert profile["verdict"]["kind"] == "throttled"
    assert profile["time"]["throttled_s"] == approx(throttled_us / 1e6, rel=0.1)
    assert profile["cpu"]["cores"] == approx(0.2)
    assert profile["requests"]["count"] == client["count"]
    assert profile["capacity"]["limited_by"] == "quota"
    assert profile["capacity"]["ceiling"] == approx(client["per_second"], rel=0.15)


@pytest.mark.scene("quota")
def test_the_limits_are_those_of_the_parent(played):
    profile = played.profile()
    pids, cpu = limit(profile, "pids"), limit(profile, "cpu")
    assert (pids["used"], pids["limit"], pids["alert"]) == (played.number("pids.current"), 10, True)
    assert cpu["limit"] == approx(0.2)
    assert not limit(profile, "memory")["alert"]


@pytest.mark.scene("machine")
def test_each_process_of_a_machine_has_its_own_figures(played):
    profile = played.profile()
    server, worker = (profile.process(played.number(f"{n}.pid")) for n in ("server", "worker"))
    window_s = profile["window"]["seconds"]
    assert profile["target"]["kind"] == "system"
    assert profile["processes"][0] == worker
    assert worker["cpu"]["seconds"] == approx(0.4, rel=0.1)
    assert worker["cpu"]["utilization"] == approx(0.4 / window_s, rel=0.1)
    assert (worker["verdict"]["kind"], worker["requests"]) == ("busy", None)
    requests = server["requests"]
    assert (server["verdict"]["kind"], requests["count"]) == ("blocked", 50)
    assert requests["per_second"] == approx(50 / window_s, rel=0.01)
    assert requests["demand_ms"] == approx(server["cpu"]["seconds"] * 1000 / 50, rel=0.01)
    assert profile.process(played.number("resting.pid"))["verdict"]["kind"] == "idle"
    assert not any(profile["lost"].values()), profile["lost"]


@pytest.mark.scene("machine")
def test_a_machine_is_grouped_by_container_and_unit(played):
    profile = played.profile()
    groups = {group["name"]: group for group in profile["groups"]}
    container, unit, other = (
        groups[profile.process(played.number(f"{name}.pid"))["group"]]
        for name in ("worker", "server", "resting")
    )
    assert profile["groups"][0] == container
    assert (container["kind"], container["processes"]) == ("container", 1)
    assert "0123456789ab" in container["name"]
    assert (unit["kind"], unit["name"], unit["requests"]["count"]) == ("unit", "web.service", 50)
    assert (other["kind"], other["cgroup"]) == ("cgroup", "/spare")
