"""Shops in six languages, on real frameworks. The place is the line that the user can change."""

import time

from harness import shops
from harness.stacks import marked_line

from ..protocols import Http
from ..scenario import confirm, lookalike, near, scenario
from .stalls import SERVING

ALARMS = "gil_contention event_loop_blocked lock_contention gc_pauses"
FLASK, ASYNCIO, EXPRESS = "shop_flask.py", "shop_asyncio.py", "shop_express.js"
JAVA, GO, PHP, RUBY = "ShopJava.java", "shop_go.go", "shop_php.php", "shop_sinatra.ru"
CEILING = {"capacity.ceiling": near("ceiling", 0.85, 1.15)}


def at(source, *marks):
    """A pattern for any of these marked lines."""
    return rf"{source}:({'|'.join(str(marked_line(source, mark)) for mark in marks)})\b"


def held_at(source, *marks):
    """For `figures`: the main holder of the costliest lock is at one of these lines."""

    def holder_is_right(profile, truth):
        locks = [wait for wait in profile["waits"] if wait["holders"] and not wait["idle"]]
        worst = max(locks, key=lambda wait: wait["ms_per_request"] or 0, default=None)
        return worst and worst["holders"][0]["line"] in [marked_line(source, m) for m in marks]

    return {holder_is_right: True}


def advice_has(word):
    def advice_is_in_its_terms(profile, truth):
        return bool(profile["findings"]) and word in profile["findings"][0]["advice"]

    return {advice_is_in_its_terms: True}


def saturate(stage, shop, path, clients=8, warm_up_s=1.0, reconnect=False):
    """The ceiling is what clients get that never pause."""
    server = stage.start(shop)
    load = stage.load(Http, server, path).closed_loop(clients, reconnect=reconnect)
    time.sleep(warm_up_s)
    window = stage.watch(server)
    stage.truth["ceiling"] = confirm("answers", len(load.ended(window)), 50) / window.seconds
    return server, load, window


def load_by_half(stage, shop, path, clients=8):
    """Measures the ceiling first, and then profiles about half of that load."""
    server, load, _ = saturate(stage, shop, path, clients)
    load.finish()
    ceiling = stage.truth["ceiling"]
    load = stage.load(Http, server, path).closed_loop(clients, 2 * clients / ceiling)
    window = stage.watch(server, seconds=4)
    confirm(
        "the share of the ceiling", len(load.ended(window)) / window.seconds / ceiling, 0.3, 0.6
    )


def block_now_and_then(stage, shop, path, pause_s=0.4):
    server = stage.start(shop)
    quick = stage.load(Http, server, "/quick").closed_loop(4, 0.01)
    slow = stage.load(Http, server, path).closed_loop(1, pause_s)
    window = stage.watch(server)
    confirm("quick answers", len(quick.ended(window)), 200)
    stage.truth["block_ms"] = confirm("the slow calls' mean in ms", slow.mean_ms(window), 10)


def wait_upstream(stage, shop, path):
    stage.truth["port"] = stage.backend().port
    saturate(stage, shop, path.format(**stage.truth), 4)


def blocked_for(profile, truth):
    return profile["loop_blocks"][0]["mean_ms"] if profile.get("loop_blocks") else None


BLOCK = {blocked_for: near("block_ms", 0.75, 1.2)}


@scenario("saturated", "gil_contention", at(FLASK, "price"), CEILING | advice_has("--workers"))
def flask_threads_compute_under_the_gil(stage):
    saturate(stage, shops.flask(), "/compute")


@lookalike(figures=CEILING)
def flask_is_halfway_to_the_gil(stage):
    load_by_half(stage, shops.flask(), "/compute")


@lookalike(SERVING, "gil_contention")
def flask_computes_without_the_gil(stage):
    saturate(stage, shops.flask(), "/digest", 2)


@scenario(SERVING, "lock_contention", at(FLASK, "lock"), CEILING | held_at(FLASK, "lock"))
def flask_sleeps_under_a_lock(stage):
    saturate(stage, shops.flask(), "/lock")


@scenario(SERVING, "slow_upstream", [at(FLASK, "upstream"), r"127\.0\.0\.1:{port}\b"])
def flask_awaits_an_upstream(stage):
    wait_upstream(stage, shops.flask(), "/upstream/{port}")


@scenario("saturated", "pool_exhausted", at(FLASK, "nap"), CEILING | advice_has("--threads"))
def flask_is_out_of_threads(stage):
    saturate(stage, shops.flask(threads=3), "/nap", 9)


@scenario("saturated", "pool_exhausted", at(FLASK, "nap", "executor"), CEILING | {"pool.size": 2})
def flask_queues_for_an_executor(stage):
    saturate(stage, shops.flask(), "/executor")


@scenario("saturated", "long_wait", at(FLASK, "pooled"), CEILING)
def flask_queues_for_what_it_pools(stage):
    saturate(stage, shops.flask(), "/pooled")


@lookalike(SERVING, "connection_per_request")
def flask_computes_in_a_sync_worker(stage):
    server = stage.start(shops.flask(threads=1))
    load = stage.load(Http, server, "/compute").open_loop(150)
    confirm("answers", len(load.ended(stage.watch(server))), 50)


@scenario(SERVING, "event_loop_blocked", at(ASYNCIO, "upstream"), CEILING, "pool_exhausted")
def asyncio_handler_calls_out_without_await(stage):
    wait_upstream(stage, shops.aiohttp(), "/upstream/{port}")


@scenario(SERVING, "event_loop_blocked", at(ASYNCIO, "report"), BLOCK | advice_has("to_thread"))
def asyncio_loop_is_blocked_by_a_report(stage):
    block_now_and_then(stage, shops.aiohttp(), "/block/120")


@scenario(SERVING, "event_loop_blocked", at(ASYNCIO, "nap"), {blocked_for: (18, 25)})
def asyncio_handler_sleeps_without_await(stage):
    saturate(stage, shops.aiohttp(), "/nap", 4)


@lookalike(never=ALARMS)
def asyncio_handlers_await_a_timer(stage):
    saturate(stage, shops.aiohttp(), "/await")


@scenario(SERVING, "event_loop_blocked", at(EXPRESS, "hash"), BLOCK | advice_has("worker_threads"))
def express_hashes_passwords_on_the_loop(stage):
    block_now_and_then(stage, shops.express(), "/login", 0.1)


@scenario(SERVING, "event_loop_blocked stall", at(EXPRESS, "price", "report"), BLOCK)
def express_loop_is_blocked_by_a_report(stage):
    block_now_and_then(stage, shops.express(), "/block/200", 0.6)


@scenario(SERVING, "event_loop_blocked", at(EXPRESS, "shell"), CEILING)
def express_runs_a_command_on_the_loop(stage):
    saturate(stage, shops.express(), "/shell", 4)


@lookalike(SERVING, "event_loop_blocked")
def express_computes_in_short_slices(stage):
    block_now_and_then(stage, shops.express(), "/sliced")


@scenario("saturated", "saturated_thread", at(EXPRESS, "price"), CEILING | advice_has("cluster"))
def express_fills_its_one_thread(stage):
    saturate(stage, shops.express(), "/compute")


@scenario(SERVING, "slow_upstream", r"127\.0\.0\.1:{port}\b")
def express_awaits_an_upstream(stage):
    wait_upstream(stage, shops.express(), "/upstream/{port}")


MONITOR_HOLDER = held_at(JAVA, "monitor", "held", "exit")


@scenario(
    SERVING, "lock_contention", [at(JAVA, "monitor"), at(JAVA, "held")], CEILING | MONITOR_HOLDER
)
def tomcat_sleeps_under_a_monitor(stage):
    saturate(stage, shops.tomcat(), "/monitor")


@lookalike(figures=CEILING)
def tomcat_is_halfway_to_its_monitor(stage):
    load_by_half(stage, shops.tomcat(), "/monitor")


@scenario(SERVING, "lock_contention", at(JAVA, "reentrant"), CEILING | held_at(JAVA, "unlock"))
def tomcat_sleeps_under_a_reentrant_lock(stage):
    saturate(stage, shops.tomcat(), "/reentrant")


@scenario("saturated", "pool_exhausted", at(JAVA, "nap"), CEILING | {"pool.size": 4})
def tomcat_is_out_of_threads(stage):
    saturate(stage, shops.tomcat(threads=4), "/nap", 12)


@scenario("saturated", "pool_exhausted", at(JAVA, "nap", "executor"), CEILING | {"pool.size": 2})
def tomcat_queues_for_an_executor(stage):
    saturate(stage, shops.tomcat(), "/executor")


@scenario("saturated", "long_wait", at(JAVA, "semaphore"), CEILING | advice_has("permits"))
def tomcat_queues_for_a_semaphore(stage):
    saturate(stage, shops.tomcat(), "/semaphore")


@scenario("healthy", "long_wait", at(JAVA, "semaphore"), {"capacity.ceiling": (85, float("inf"))})
def tomcat_meets_its_semaphore_in_bursts(stage):
    """Twenty requests at once take 0.2 s of every half second."""
    server = stage.start(shops.tomcat())
    load = stage.load(Http, server, "/semaphore").open_loop(40, together=20)
    window = stage.watch(server)
    confirm("answers a second", len(load.ended(window)) / window.seconds, 30, 50)


@scenario(SERVING, "gc_pauses", figures=advice_has("-X"))
def tomcat_pauses_to_collect(stage):
    saturate(stage, shops.tomcat(flags="-Xmx96m -XX:+UseSerialGC"), "/garbage", 2)


@scenario(SERVING, "gc_pauses", at(JAVA, "collect"), advice_has("System.gc()"))
def tomcat_asks_for_collections(stage):
    saturate(stage, shops.tomcat(), "/collect", 2)


@scenario("hung", "deadlock", [at(JAVA, "monitor"), at(JAVA, "reentrant")])
def tomcat_deadlocked_before_the_window(stage):
    server = stage.start(shops.tomcat())
    stage.connect(Http, server, "/quick")
    loads = [stage.load(Http, server, path).closed_loop(1) for path in ("/forwards", "/backwards")]
    time.sleep(0.5)
    window = stage.watch(server)
    confirm("calls that wait", sum(load.waiting(window, 3) for load in loads), 2)


@scenario(SERVING, "lock_contention", at(GO, "mutex"), CEILING)
def go_sleeps_under_a_mutex(stage):
    saturate(stage, shops.go(), "/mutex")


@scenario("saturated", "long_wait", [at(GO, "channel"), "channel"], CEILING)
def go_queues_on_a_channel(stage):
    saturate(stage, shops.go(), "/channel")


@scenario(SERVING, "long_wait", [at(GO, "select"), "select"])
def go_waits_in_a_select(stage):
    saturate(stage, shops.go(), "/select")


@scenario(SERVING, "long_wait", at(GO, "nap"), {"requests.split_ms.sleep": (17, 22)})
def go_handler_sleeps(stage):
    saturate(stage, shops.go(), "/nap")


@scenario(SERVING, "slow_upstream", [at(GO, "upstream"), r"127\.0\.0\.1:{port}\b"])
def go_awaits_an_upstream(stage):
    wait_upstream(stage, shops.go(), "/upstream?{port}")


@scenario("hung", "hung", at(GO, "hang"))
def go_handlers_never_return(stage):
    server = stage.start(shops.go())
    with stage.window(server) as window:
        load = stage.load(Http, server, "/hang").closed_loop(4)
    confirm("calls that wait", load.waiting(window, 2.5), 4)


@scenario("saturated", "pool_exhausted", at(PHP, "nap"), CEILING | advice_has("pm.max_children"))
def php_is_out_of_children(stage):
    saturate(stage, shops.php_fpm(children=3), "/nap", 9)


@scenario("saturated", "long_wait", [at(PHP, "nap"), "One thread"], CEILING, "pool_exhausted stall")
def php_serves_one_request_at_a_time(stage):
    saturate(stage, shops.php_server(), "/nap", 6, reconnect=True)


@scenario(SERVING, "lock_contention", at(PHP, "session"), advice_has("session_write_close"))
def php_requests_share_a_session(stage):
    saturate(stage, shops.php_fpm(children=6), "/session", 4)


@scenario(
    "saturated", "gil_contention", [at(RUBY, "price"), "GVL"], CEILING | advice_has("workers")
)
def puma_threads_compute_under_the_gvl(stage):
    saturate(stage, shops.puma(), "/compute")


@scenario(SERVING, "lock_contention", at(RUBY, "lock"), CEILING | held_at(RUBY, "lock"))
def puma_sleeps_under_a_mutex(stage):
    saturate(stage, shops.puma(), "/lock", 6)


@scenario(SERVING, "long_wait", at(RUBY, "nap"), {"requests.split_ms.sleep": (18, 23)})
def puma_handler_sleeps(stage):
    saturate(stage, shops.puma(), "/nap", 4)
