"""Service pauses, and then goes on."""

import os
import signal
import time

from harness import configured, servers
from harness.cgroups import cgroup

from ..protocols import Http, Memcached, Postgres, Redis
from ..scenario import confirm, near, scenario
from . import props
from .hangs import POSTGRES_LOCK

SERVING = "healthy saturated"


def longest_stall_ms(profile, truth):
    if profile.get("stalls") is None:
        return None
    return max((stall["ms"] for stall in profile["stalls"]), default=0)


EVERY_STALL = {
    "stalls.#": lambda truth: truth["stalls"],
    longest_stall_ms: near("longest_ms", 0.8, 1.2),
    "requests.response_ms.max": near("longest_ms", 0.8, 1.3),
}


def confirm_stalls(stage, load, window, count, least_ms):
    pauses_ms = load.pauses(window)
    stage.truth["stalls"] = confirm("pauses that clients saw", len(pauses_ms), count, count)
    stage.truth["longest_ms"] = max(pauses_ms)
    confirm("the shortest pause in ms", min(pauses_ms), least_ms)


@scenario(SERVING, "stall", r"debugCommand", {**EVERY_STALL, "stalls.0.reason": "sleep"})
def redis_sleeps_at_full_speed(stage):
    redis = props.redis(stage)
    props.endless_gets(stage, redis)
    probe = stage.load(Redis, redis, "GET key").closed_loop(1, 0.002)
    admin = stage.connect(Redis, redis)
    with stage.window(redis, seconds=4) as window:
        for at_s in 1.0, 1.7, 2.4, 3.1:
            window.until(at_s)
            admin.ask("DEBUG SLEEP 0.2")
    confirm_stalls(stage, probe, window, 4, 180)
    confirm("requests", admin.info("total_commands_processed"), 12_000 * 5)


@scenario(
    SERVING,
    "stall",
    r"lua|evalGenericCommand",
    {**EVERY_STALL, "stalls.0.reason": "running"},
    invented=True,
)
def redis_computes_once_at_full_speed(stage):
    """One pause, only a little over the 50 ms that must never be missed."""
    redis = props.redis(stage)
    props.endless_gets(stage, redis)
    probe = stage.load(Redis, redis, "GET key").closed_loop(1, 0.002)
    admin = stage.connect(Redis, redis)
    with stage.window(redis) as window:
        window.until(2)
        admin.ask(props.lua_spin(80))
    confirm_stalls(stage, probe, window, 1, 70)
    confirm("requests", admin.info("total_commands_processed"), 12_000 * 4)


@scenario(
    SERVING, "stall", r"keysCommand", {**EVERY_STALL, "stalls.0.reason": "running"}, invented=True
)
def redis_lists_all_keys(stage):
    redis = props.redis(stage)
    admin = stage.connect(Redis, redis, "DEBUG POPULATE 1000000")
    load = stage.load(Redis, redis, "GET key:1").closed_loop(4, 0.005)
    with stage.window(redis, seconds=4) as window:
        for at_s in 0.5, 1.5, 2.5:
            window.until(at_s)
            admin.ask("KEYS *:*none")
    confirm_stalls(stage, load, window, 3, 60)


@scenario(SERVING, "stall", r"(?i)stopped", EVERY_STALL, invented=True)
def memcached_is_stopped_twice(stage):
    """As by a debugger that takes a backtrace."""
    memcached = stage.start(servers.memcached())
    load = stage.load(Memcached, memcached, "get key").closed_loop(4, 0.005)
    with stage.window(memcached) as window:
        for at_s in 0.6, 1.7:
            window.until(at_s)
            stage.stop(memcached.pid)
            time.sleep(0.3)
            os.kill(memcached.pid, signal.SIGCONT)
    confirm_stalls(stage, load, window, 2, 270)


@scenario(SERVING, "stall lock_contention", POSTGRES_LOCK, EVERY_STALL, invented=True)
def postgres_migration_locks_a_table(stage):
    postgres = props.postgres(stage)
    load = stage.load(Postgres, postgres, "SELECT count(*) FROM pgbench_tellers")
    load.closed_loop(4, 0.005)
    admin = stage.connect(Postgres, postgres, "SET synchronous_commit = off")
    with stage.window(postgres) as window:
        for at_s in 0.6, 1.7:
            window.until(at_s)
            admin.ask("BEGIN; LOCK pgbench_tellers")
            time.sleep(0.3)
            admin.ask("COMMIT")
    confirm_stalls(stage, load, window, 2, 270)


@scenario(SERVING, "stall slow_upstream", r"127\.0\.0\.1:{upstream}\b", EVERY_STALL, invented=True)
def haproxy_upstream_pauses(stage):
    backend = stage.backend()
    haproxy = stage.start(configured.haproxy(backend))
    load = stage.load(Http, haproxy, "/wait/1").closed_loop(4, 0.01)
    stage.truth["upstream"] = backend.port
    with stage.window(haproxy) as window:
        for at_s in 0.6, 1.7:
            window.until(at_s)
            stage.stop(backend.pid)
            time.sleep(0.3)
            os.kill(backend.pid, signal.SIGCONT)
    confirm_stalls(stage, load, window, 2, 270)


@scenario(
    "saturated",
    "throttling stall",
    r"(?i)quota|throttl",
    {"stalls.#": near("stalls", 0.8, 1.2), "stalls.0.reason": "throttled"},
    invented=True,
)
def redis_runs_out_of_quota(stage):
    group = stage.start(cgroup("cpu"))
    redis = props.redis(stage)
    group.add(redis.pid)
    group.set_quota(0.25, period_us=200_000)
    load = stage.load(Redis, redis, props.lua_spin(1)).closed_loop(4)
    window = stage.watch(redis)
    stage.truth["stalls"] = confirm("pauses that clients saw", len(load.pauses(window)), 12, 16)
    confirm("throttled seconds", group.throttled_s(), 1.5)
