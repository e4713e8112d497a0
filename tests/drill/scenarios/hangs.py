"""Requests wait, and none is answered."""

import fcntl
import os
import time

from harness import configured, servers
from harness.cgroups import cgroup
from harness.processes import wait_until
from harness.truth import cpu_s

from .. import kernel
from ..protocols import AcknowledgedMqtt, Http, Mariadb, Memcached, Postgres, Redis
from ..scenario import confirm, scenario
from . import props

BEFORE_THE_WINDOW = (-60, 0)
POSTGRES_LOCK = r"ProcSleep|LockAcquire|XactLockTableWait|LockTuple|LockRelation"


def since_the_plant(truth):
    return truth["since_s"] - 0.3, truth["since_s"] + 0.3


def confirm_stuck(load, window, clients, for_s=1.5):
    confirm("clients left waiting", load.waiting(window, for_s), clients, clients)


@scenario(
    "hung",
    "hung",
    r"debugCommand",
    {"hang.since_s": since_the_plant, "hang.waiting": (8, 9), "traffic.open_at_end": (8, 9)},
)
def redis_falls_asleep(stage):
    redis = props.redis(stage)
    load = stage.load(Redis, redis, "GET key").closed_loop(8, 0.005)
    admin = stage.connect(Redis, redis)
    with stage.window(redis, seconds=4) as window:
        window.until(1)
        stage.truth["since_s"] = window.now_s
        admin.send("DEBUG SLEEP 30")
    confirm_stuck(load, window, 8)
    confirm("connections with unread bytes", kernel.unread_connections(redis), 8, 8)


@scenario(
    "hung",
    "hung",
    r"MDL_|open_table",
    {"hang.since_s": BEFORE_THE_WINDOW, "hang.waiting": 6, "hang.stopped": False},
)
def mariadb_locked_before_the_window(stage):
    mariadb = stage.start(configured.mariadb())
    admin = stage.connect(Mariadb, mariadb, "CREATE TABLE orders (id INT)")
    load = stage.load(Mariadb, mariadb, "SELECT COUNT(*) FROM orders").closed_loop(6, 0.01)
    time.sleep(0.2)
    admin.ask("LOCK TABLES orders WRITE")
    confirm_stuck(load, stage.watch(mariadb), 6, for_s=3)
    states = admin.ask("SELECT state FROM information_schema.processlist")
    confirm("sessions that wait for the table", sum("metadata lock" in s for s in states), 6, 6)


@scenario("hung", "hung", r"epoll|uv_", {"hang.since_s": BEFORE_THE_WINDOW, "hang.waiting": 6})
def node_never_answers(stage):
    node = stage.backend()
    load = stage.load(Http, node, "/wait/1").closed_loop(6, 0.01)
    time.sleep(0.3)
    stage.connect(Http, node, "/forget")
    confirm_stuck(load, stage.watch(node), 6, for_s=3)
    confirm("connections with unread bytes", kernel.unread_connections(node), 0, 0)


@scenario(
    "hung",
    "hung",
    r"(?i)stopped",
    {"hang.since_s": BEFORE_THE_WINDOW, "hang.waiting": 4, "hang.stopped": True},
)
def memcached_is_stopped(stage):
    memcached = stage.start(servers.memcached())
    load = stage.load(Memcached, memcached, "get key").closed_loop(4, 0.005)
    time.sleep(0.2)
    stage.stop(memcached.pid)
    confirm_stuck(load, stage.watch(memcached), 4, for_s=3)
    confirm("stopped threads", kernel.threads_in_state(memcached.pid, "T"), 4)


@scenario(
    "hung", "deadlock", [r"ledger\.c:{debit}\b", r"ledger\.c:{credit}\b"], {"hang.waiting": 6}
)
def mariadb_plugin_deadlocks(stage):
    mariadb = props.mariadb_with_ledger(stage)
    load = stage.load(Mariadb, mariadb, "SELECT ledger_balance()").closed_loop(4, 0.01)
    sessions = {name: stage.connect(Mariadb, mariadb) for name in ("debit", "credit")}
    with stage.window(mariadb) as window:
        window.until(0.5)
        for name, session in sessions.items():
            session.send(f"SELECT ledger_{name}()")
            stage.truth[name] = props.ledger_line(f"{name} waits")
    confirm_stuck(load, window, 4)
    queries = stage.connect(Mariadb, mariadb).ask(
        "SELECT info FROM information_schema.processlist WHERE info LIKE 'SELECT ledger%'"
    )
    confirm("queries that have not ended", len(queries), 6, 6)


@scenario("hung", "hung", [r"orders\.lock", r"\b{holder}\b"], {"hang.waiting": 3})
def apache_waits_for_a_file_lock(stage):
    apache = stage.start(configured.apache(8, prepare=props.cgi("flock orders.lock true")))
    load = stage.load(Http, apache, "/page.cgi").closed_loop(3, 0.05)
    lock = apache.folder / "orders.lock"
    wait_until(lock.exists, "the first request")
    fcntl.flock(stage.start(lock.open()), fcntl.LOCK_EX)
    stage.truth["holder"] = os.getpid()
    confirm_stuck(load, stage.watch(apache), 3, for_s=3)
    confirm("processes that wait for the lock", kernel.lock_waiters(lock), 3, 3)


@scenario(
    "hung",
    "hung",
    r"lua|evalGenericCommand",
    {"hang.since_s": since_the_plant, "hang.waiting": (8, 9)},
    invented=True,
)
def redis_script_loops_for_ever(stage):
    redis = props.redis(stage, "busy-reply-threshold 60000")
    load = stage.load(Redis, redis, "GET key").closed_loop(8, 0.005)
    admin = stage.connect(Redis, redis)
    with stage.window(redis) as window:
        window.until(1)
        stage.truth["since_s"] = window.now_s
        admin.send(["EVAL", "while true do end", "0"])
    confirm_stuck(load, window, 8)
    confirm("CPU seconds", cpu_s(redis.pid), 1.2)


@scenario(
    "hung",
    "hung",
    r"127\.0\.0\.1:{upstream}\b",
    {"hang.since_s": since_the_plant, "hang.waiting": 6, "hang.stopped": False},
    invented=True,
)
def nginx_upstream_goes_silent(stage):
    backend = stage.backend()
    nginx = stage.start(configured.nginx(upstream=backend))
    load = stage.load(Http, nginx, "/proxy/wait/1").closed_loop(6, 0.02)
    with stage.window(nginx, seconds=4) as window:
        window.until(1)
        stage.truth.update(since_s=window.now_s, upstream=backend.port)
        stage.stop(backend.pid)
    confirm_stuck(load, window, 6)
    confirm("nginx's own answer", len(stage.connect(Http, nginx).ask("/")), 1)


@scenario("hung", "hung", r"access\.pipe", {"hang.waiting": (4, 5)}, invented=True)
def nginx_log_pipe_fills(stage):
    """The reader of its access log has stopped reading."""

    def make_pipe(folder):
        os.mkfifo(folder / "access.pipe")
        os.chmod(folder / "access.pipe", 0o666)
        stage.callback(os.close, os.open(folder / "access.pipe", os.O_RDONLY | os.O_NONBLOCK))

    nginx = stage.start(configured.nginx("access_log access.pipe;", prepare=make_pipe))
    with stage.window(nginx) as window:
        load = stage.load(Http, nginx, "/?" + "x" * 200).closed_loop(4, 0.01)
    confirm("requests before the pipe filled", len(load.ended(window)), 100, 400)
    confirm_stuck(load, window, 4)


@scenario(
    "hung",
    "hung",
    POSTGRES_LOCK,
    {"hang.since_s": BEFORE_THE_WINDOW, "hang.waiting": 5},
    invented=True,
)
def postgres_idle_transaction_holds_a_row(stage):
    postgres = props.postgres(stage)
    update = "UPDATE pgbench_branches SET bbalance = bbalance + 1"
    load = stage.load(Postgres, postgres, update).closed_loop(5, 0.02)
    time.sleep(0.2)
    stage.connect(Postgres, postgres, "BEGIN", update)
    confirm_stuck(load, stage.watch(postgres), 5, for_s=3)
    confirm("lock waits", props.postgres_lock_waits(stage.connect(Postgres, postgres)), 5, 5)


@scenario(
    "hung",
    "deadlock hung",
    POSTGRES_LOCK,
    {"hang.since_s": since_the_plant, "hang.waiting": 6},
    invented=True,
)
def postgres_transactions_deadlock(stage):
    """Its own detector is set too late to help."""
    postgres = props.postgres(stage, "-c", "deadlock_timeout=60s")
    load = stage.load(Postgres, postgres, "SELECT count(*) FROM pgbench_tellers")
    load.closed_loop(4, 0.01)
    first, second = [stage.connect(Postgres, postgres, "BEGIN") for _ in range(2)]
    with stage.window(postgres) as window:
        window.until(0.7)
        stage.truth["since_s"] = window.now_s
        first.ask("LOCK pgbench_tellers")
        second.ask("LOCK pgbench_branches")
        first.send("LOCK pgbench_branches")
        second.send("LOCK pgbench_tellers")
    confirm_stuck(load, window, 4)
    confirm("lock waits", props.postgres_lock_waits(stage.connect(Postgres, postgres)), 6, 6)


@scenario(
    "hung",
    "hung",
    r"(?i)frozen|freez|stopped",
    {"hang.since_s": since_the_plant, "hang.waiting": 4},
    invented=True,
)
def mosquitto_container_is_paused(stage):
    group = stage.start(cgroup())
    mosquitto = stage.start(configured.mosquitto())
    group.add(mosquitto.pid)
    load = stage.load(AcknowledgedMqtt, mosquitto, "21.5").closed_loop(4, 0.005)
    with stage.window(mosquitto) as window:
        window.until(1)
        stage.truth["since_s"] = window.now_s
        (group.folder / "cgroup.freeze").write_text("1")
    confirm_stuck(load, window, 4)
    confirm("connections with unread bytes", kernel.unread_connections(mosquitto), 4, 4)
