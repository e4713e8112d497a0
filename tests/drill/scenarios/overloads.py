"""More is asked than the server, or a pool in it, can do."""

from harness import configured
from harness.processes import run
from harness.servers import NOBODY

from .. import kernel
from ..protocols import Http, Redis
from ..scenario import confirm, near, scenario
from . import props


def pool(kind, size):
    """The ceiling of a full pool is the rate at which it answers."""
    return {"pool.kind": kind, "pool.size": size, "pool.ceiling": near("per_second", 0.85, 1.15)}


def queue_for_a_pool(stage, proxy, backend, path, size, reconnect=True):
    """Sixteen clients share it, and the upstream takes 50 ms however many ask."""
    load = stage.load(Http, proxy, path).closed_loop(16, reconnect=reconnect)
    window = stage.watch(proxy)
    per_second = len(load.ended(window)) / window.seconds
    stage.truth["per_second"] = confirm("requests a second", per_second, size * 15, size * 21)
    confirm("the clients' mean wait in ms", load.mean_ms(window), 120)
    peak = int(stage.connect(Http, backend).ask("/peak"))
    confirm("the most requests at the upstream", peak, size, size)


@scenario(
    "overloaded",
    "overload",
    figures={
        "traffic.refused": near("refused", 0.8, 1.25),
        "traffic.abandoned": near("abandoned", 0.5, 1.25),
    },
)
def redis_backlog_overflows(stage):
    """It can answer 25 requests a second, and 80 arrive."""
    redis = props.redis(stage, "tcp-backlog 8")
    load = stage.load(Redis, redis, props.lua_spin(40), timeout_s=0.25).open_loop(80)
    with stage.window(redis, seconds=4) as window:
        before = kernel.listener(redis).drops
        window.until(4)
        stage.truth["refused"] = confirm("drops", kernel.listener(redis).drops - before, 30)
    gave_up = [call for call in load.ended(window, "timed out") if call.sent < call.ended]
    stage.truth["abandoned"] = confirm("clients that asked and left", len(gave_up), 15)


@scenario(
    "overloaded",
    "overload slow_upstream",
    r"127\.0\.0\.1:{upstream}\b",
    {"traffic.abandoned": near("abandoned", 0.85, 1.15), "traffic.refused": 0},
    invented=True,
)
def nginx_clients_give_up(stage):
    """The upstream is too slow for half of the requests, and nginx itself has room."""
    backend = stage.backend()
    nginx = stage.start(configured.nginx(upstream=backend))
    served = stage.load(Http, nginx, "/proxy/wait/20", timeout_s=0.3).open_loop(30)
    lost = stage.load(Http, nginx, "/proxy/wait/900", timeout_s=0.3).open_loop(30)
    window = stage.watch(nginx)
    confirm("answers", len(served.ended(window)), 80, 100)
    abandoned = confirm("clients that left", len(lost.ended(window, "timed out")), 80, 100)
    stage.truth.update(abandoned=abandoned, upstream=backend.port)


@scenario(
    "overloaded",
    "overload pool_exhausted",
    figures={
        "traffic.open_at_end": near("waiting", 0.85, 1.15),
        "traffic.arrived": near("arrived", 0.9, 1.1),
        "traffic.refused": 0,
        "pool.size": 2,
    },
    invented=True,
)
def apache_queue_grows(stage):
    """Nobody is refused and nobody leaves: 40 arrive each second, and 20 are answered."""
    apache = stage.start(configured.apache(2, upstream=stage.backend()))
    load = stage.load(Http, apache, "/proxy/wait/100").open_loop(40)
    window = stage.watch(apache)
    stage.truth["waiting"] = confirm("clients left waiting", load.waiting(window), 55)
    stage.truth["arrived"] = sum(window.start <= call.began <= window.end for call in load.calls)
    confirm("answers", len(load.ended(window)), 45, 62)
    confirm("connections not accepted, of 511", kernel.listener(apache).unread, 55, 200)


@scenario(
    "overloaded",
    "overload fds_budget failing_syscalls",
    r"(?i)descriptor|open files|EMFILE",
    {"traffic.open_at_end": near("waiting", 0.85, 1.2)},
    invented=True,
)
def redis_runs_out_of_descriptors(stage):
    """The clients that it has are served, and new ones pile up."""
    redis = props.redis(stage)
    old = stage.load(Redis, redis, "GET key").closed_loop(4, 0.01)
    stage.connect(Redis, redis, "PING")
    run("prlimit", "--pid", redis.pid, "--nofile=24:24", **NOBODY)
    for _ in range(24):
        stage.connect(Redis, redis)
    new = stage.load(Redis, redis, "GET key").open_loop(30)
    window = stage.watch(redis)
    confirm("answers to old clients", len(old.ended(window)), 500)
    confirm("answers to new clients", len(new.ended(window)), 0, 0)
    stage.truth["waiting"] = confirm("clients left waiting", new.waiting(window), 90)
    confirm("connections not accepted", kernel.listener(redis).unread, 90)


@scenario("saturated", "pool_exhausted", figures=pool("processes", 4))
def apache_out_of_processes(stage):
    backend = stage.backend()
    apache = stage.start(configured.apache(4, upstream=backend))
    queue_for_a_pool(stage, apache, backend, "/proxy/wait/50", 4)


@scenario("saturated", "pool_exhausted", figures=pool("threads", 5))
def apache_out_of_threads(stage):
    backend = stage.backend()
    apache = stage.start(configured.apache(5, threads=True, upstream=backend))
    queue_for_a_pool(stage, apache, backend, "/proxy/wait/50", 5)


@scenario("saturated", "pool_exhausted", figures=pool("upstream connections", 3))
def haproxy_at_server_maxconn(stage):
    backend = stage.backend()
    haproxy = stage.start(configured.haproxy(backend, server="maxconn 3"))
    queue_for_a_pool(stage, haproxy, backend, "/wait/50", 3, reconnect=False)


@scenario("saturated", "pool_exhausted", figures=pool("connections", 4))
def haproxy_at_frontend_maxconn(stage):
    backend = stage.backend()
    haproxy = stage.start(configured.haproxy(backend, frontend="maxconn 4\nbacklog 128"))
    queue_for_a_pool(stage, haproxy, backend, "/wait/50", 4)


@scenario(
    "hung overloaded",
    "pool_exhausted hung",
    r"(?i)poll|keep-?alive|\b4 (worker|process)",
    {"traffic.open_at_end": 6},
    invented=True,
)
def apache_workers_kept_by_idle_clients(stage):
    apache = stage.start(configured.apache(4, site="KeepAliveTimeout 60"))
    for _ in range(4):
        stage.connect(Http, apache, "/server.conf")
    load = stage.load(Http, apache, "/server.conf").closed_loop(6)
    confirm("clients left waiting", load.waiting(stage.watch(apache), 3), 6, 6)
    confirm("connections not accepted", kernel.listener(apache).unread, 6, 6)
