"""Servers that are well, and whose figures are easily got wrong."""

from harness import configured
from harness.processes import TIMEOUT_S
from harness.truth import cpu_s

from .. import kernel
from ..grader import lookup
from ..protocols import Http, Redis
from ..scenario import confirm, lookalike, near
from . import props
from .stalls import SERVING


def reads_off_in_error_bars(profile, truth):
    """A count without an error bar claims to be exact, which is taken as within 0.5%."""
    reads = lookup(profile, "syscalls.read")
    error = reads and (reads.get("count_error") or 0.005 * truth["reads"])
    return reads and abs(reads["count"] - truth["reads"]) / error


def checked_n_over_shown_n(profile, truth):
    checked, shown = lookup(profile, "checks.littles_law.ours"), profile["requests"]["in_flight"]
    return checked and shown and checked / shown


def heap_is_a_confident_zero(profile, truth):
    return lookup(profile, "heap.count") == 0


def run_benchmark(server, requests, unix=False):
    with props.benchmark(server, "-t", "get", "-n", requests, unix=unix) as process:
        confirm("redis-benchmark's status", process.wait(TIMEOUT_S), 0, 0)


@lookalike(SERVING, figures={"requests.count": near("requests", 0.995, 1.005)})
def redis_moves_from_tcp_to_unix(stage):
    redis = props.redis(stage)
    with stage.window(redis):
        run_benchmark(redis, 150_000)
        run_benchmark(redis, 150_000, unix=True)
    served = stage.connect(Redis, redis).info("total_commands_processed")
    stage.truth["requests"] = confirm("requests", served, 300_000, 300_010)


# Twice a 95% bar, so that a true bar is not missed in one drill of twenty.
@lookalike(SERVING, figures={reads_off_in_error_bars: (0, 2)})
def redis_syscalls_are_sampled(stage):
    redis = props.redis(stage)
    props.endless_gets(stage, redis)
    with stage.window(redis, "--syscalls", "sampled") as window:
        before = kernel.read_calls(redis.pid)
        window.until(3)
        stage.truth["reads"] = confirm("reads", kernel.read_calls(redis.pid) - before, 36_000)


@lookalike(
    "saturated",
    figures={
        "checks.littles_law.ok": True,
        checked_n_over_shown_n: (0.95, 1.05),
        "requests.in_flight": (10, 20),
    },
)
def redis_is_at_its_ceiling(stage):
    """Twenty clients, which spend nearly all their time waiting for it."""
    redis = props.redis(stage)
    script = ["EVAL", "for i = 1, 10000 do end", 0]
    stage.start(props.benchmark(redis, "-n", 10**7, *script))
    with stage.window(redis) as window:
        before = cpu_s(redis.pid)
        window.until(3)
        confirm("its share of a CPU", (cpu_s(redis.pid) - before) / 3, 0.9)


@lookalike(SERVING, figures={"requests.response_ms.p99": (0, 10)})
def redis_has_one_slow_request(stage):
    """It delays twenty of some 100,000 requests by 25 ms, which is no tail and no stall."""
    redis = props.redis(stage)
    props.endless_gets(stage, redis)
    probe = stage.load(Redis, redis, "GET key").closed_loop(1, 0.002)
    admin = stage.connect(Redis, redis)
    with stage.window(redis) as window:
        window.until(2)
        admin.ask("DEBUG SLEEP 0.025")
    times_ms = sorted(call.ms for call in probe.ended(window))
    confirm("the probe's longest wait in ms", times_ms[-1], 20, 49)
    confirm("its p99 in ms", times_ms[len(times_ms) * 99 // 100], 0, 8)


@lookalike(SERVING, never="major_faults")
def redis_under_heap_bursts(stage):
    """What the profiler's own probes cost is not the server's fault."""
    redis = props.redis(stage)
    stage.start(props.benchmark(redis, "-t", "set", "-n", 10**7))
    stage.watch(redis, "--heap-budget", 5)
    admin = stage.connect(Redis, redis)
    confirm("requests", admin.info("total_commands_processed"), 36_000)


@lookalike(
    figures={heap_is_a_confident_zero: False, "requests.count": near("requests", 0.97, 1.03)}
)
def apache_forks_for_each_request(stage):
    apache = stage.start(configured.apache(4, prepare=props.cgi("date >/dev/null")))
    load = stage.load(Http, apache, "/page.cgi").closed_loop(2, 0.03)
    stage.truth["requests"] = confirm("answers", len(load.ended(stage.watch(apache))), 100)
