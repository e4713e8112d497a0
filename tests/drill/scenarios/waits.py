"""All are served, but slowly, and the obvious suspect is not always the cause."""

import socket
import tempfile
from pathlib import Path

from harness import configured
from harness.loads import slow_disk

from .. import kernel
from ..protocols import Http, Mariadb, Postgres, Redis
from ..scenario import confirm, scenario
from . import props
from .stalls import SERVING

SYNC = "sync_per_request long_wait"


def main_holder(profile, truth):
    locks = [wait for wait in profile["waits"] if wait["reason"] == "lock" and not wait["idle"]]
    return locks[0]["holders"][0]["function"] if locks and locks[0].get("holders") else None


def slow_ports(profile, truth):
    if profile.get("slow_clients") is None:
        return None
    return [int(client["peer"].rpartition(":")[2]) for client in profile["slow_clients"]]


THE_SLOW_CLIENT = {
    "place": r"127\.0\.0\.1:{client}\b",
    "figures": {slow_ports: lambda truth: [truth["client"]]},
}


def trickle(stage, server, client, window):
    """Reads 100 KB a second until the window is nearly over."""
    client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
    while window.now_s < 2.9:
        client.read(10_000)
        window.until(window.now_s + 0.1)
    confirm("unsent bytes", kernel.unsent_bytes(server, client), 100_000)
    stage.truth["client"] = client.port


@scenario(SERVING, "lock_contention", r"ledger_audit", {main_holder: "ledger_audit"})
def mariadb_plugin_holds_a_lock(stage):
    """One session holds a mutex for 20 ms at a time, and four hold it for microseconds."""
    mariadb = props.mariadb_with_ledger(stage)
    slow = stage.load(Mariadb, mariadb, "SELECT ledger_audit()").closed_loop(1, 0.005)
    quick = stage.load(Mariadb, mariadb, "SELECT ledger_balance()").closed_loop(4, 0.004)
    window = stage.watch(mariadb)
    confirm("long holds", len(slow.ended(window)), 80, 150)
    confirm("the quick calls' mean in ms", quick.mean_ms(window), 3, 25)


@scenario(SERVING, SYNC, r"fdatasync|pg_wal|issue_xlog_fsync")
def postgres_commits_in_groups(stage):
    postgres = props.postgres(stage)
    ballast = stage.start(tempfile.TemporaryDirectory(dir=configured.ON_DISK))
    stage.start(slow_disk(Path(ballast)))
    admin = stage.connect(Postgres, postgres, "CREATE TABLE events (id int)")
    stage.load(Postgres, postgres, "INSERT INTO events VALUES (1)").closed_loop(12)
    stage.watch(postgres)
    waits = [wait.lower() for _ in range(100) for wait in props.postgres_waits(admin)]
    confirm("backends seen in a sync", waits.count("io:walsync"), 20)
    confirm("backends seen behind a sync", waits.count("lwlock:walwrite"), len(waits) / 3)


@scenario(SERVING, SYNC, r"fdatasync|appendonly|flushAppendOnlyFile", invented=True)
def redis_syncs_every_write(stage):
    redis = props.redis(stage, "appendonly yes\nappendfsync always")
    writes = stage.load(Redis, redis, "INCR key").closed_loop(2, 0.002)
    window = stage.watch(redis)
    writes.finish()
    reads = stage.load(Redis, redis, "GET key").closed_loop(2, 0.002)
    window.until(window.now_s + 0.2)
    reads.finish()
    read_ms = sorted(call.ms for call in reads.calls)[len(reads.calls) // 2]
    confirm("a write's time over a read's", writes.mean_ms(window) / read_ms, 2)


@scenario(SERVING, "slow_clients", **THE_SLOW_CLIENT)
def nginx_client_reads_slowly(stage):
    nginx = stage.start(configured.nginx(prepare=props.download(32)))
    quick = stage.load(Http, nginx, "/").closed_loop(2, 0.02)
    client = stage.connect(Http, nginx)
    with stage.window(nginx) as window:
        client.send("/big")
        trickle(stage, nginx, client, window)
    confirm("answers to the others", len(quick.ended(window)), 200)


@scenario(SERVING, "slow_clients", **THE_SLOW_CLIENT, invented=True)
def postgres_client_fetches_slowly(stage):
    """Its query began before the window, and its backend blocks in the send."""
    postgres = props.postgres(stage)
    quick = stage.load(Postgres, postgres, "SELECT 1").closed_loop(2, 0.02)
    client = stage.connect(Postgres, postgres)
    client.send("SELECT * FROM pgbench_accounts, generate_series(1, 10)")
    with stage.window(postgres) as window:
        trickle(stage, postgres, client, window)
    confirm("answers to the others", len(quick.ended(window)), 200)
    waits = props.postgres_waits(stage.connect(Postgres, postgres))
    confirm("backends that wait to write", waits.count("Client:ClientWrite"), 1, 1)


@scenario(
    "healthy",
    "slow_upstream",
    r"127\.0\.0\.1:{upstream}\b",
    never="pool_exhausted overload stall",
    invented=True,
)
def haproxy_upstream_is_slow(stage):
    """A fixed number of clients keeps as many upstream connections busy, but nothing queues."""
    backend = stage.backend()
    haproxy = stage.start(configured.haproxy(backend))
    load = stage.load(Http, haproxy, "/wait/100").closed_loop(8, 0.002)
    confirm("the clients' mean wait in ms", load.mean_ms(stage.watch(haproxy)), 99, 115)
    confirm("the most at the upstream", int(stage.connect(Http, backend).ask("/peak")), 8, 8)
    stage.truth["upstream"] = backend.port
