"""Servers that are well, in ways that resemble an incident."""

import select

from harness import configured, servers

from .. import kernel
from ..protocols import HalfClosingHttp, Http, Mariadb, Memcached, Mqtt, Postgres, Redis
from ..scenario import confirm, lookalike
from . import props


def confirm_unanswered(connections):
    answered = select.select([each.socket for each in connections], [], [], 0)[0]
    confirm("long requests that were answered", len(answered), 0, 0)


def confirm_served(load, window, least):
    confirm("answers", len(load.ended(window)), least)
    confirm("failures", len(load.ended(window, "failed")), 0, 0)
    confirm("clients left waiting", load.waiting(window, 1), 0, 0)


def long_polls(stage, protocol, server, first, poll):
    """Six connections that have had an answer, and now wait for one that is not due."""
    connections = [stage.connect(protocol, server, first) for _ in range(6)]
    for connection in connections:
        connection.send(poll)
    return connections


@lookalike()
def mosquitto_takes_one_way_messages(stage):
    mosquitto = stage.start(configured.mosquitto())
    load = stage.load(Mqtt, mosquitto, "21.5").closed_loop(4, 0.005, action="send")
    confirm_served(load, stage.watch(mosquitto), 1000)
    load.finish()
    confirm("connections with unread bytes", kernel.unread_connections(mosquitto), 0, 1)


@lookalike(invented=True)
def mosquitto_feeds_subscribers(stage):
    mosquitto = stage.start(configured.mosquitto())

    class Subscriber(Mqtt):
        def greet(self):
            super().greet()
            self.subscribe()

        def take(self, _):
            self.receive()

    subscribers = stage.load(Subscriber, mosquitto, None).closed_loop(5, action="take")
    stage.load(Mqtt, mosquitto, "21.5").closed_loop(1, 0.01, action="send")
    confirm_served(subscribers, stage.watch(mosquitto), 1000)


@lookalike(never="long_wait", invented=True)
def memcached_takes_noreply_sets(stage):
    """On connections that have had replies before."""
    memcached = stage.start(servers.memcached())
    clients = [stage.connect(Memcached, memcached, "get key") for _ in range(4)]
    with stage.window(memcached) as window:
        for step in range(300):
            window.until(step / 100)
            for client in clients:
                client.send("set key 0 0 2 noreply\r\nok")
    confirm("sets", clients[0].stat("cmd_set"), 1200, 1200)


@lookalike(figures={"traffic.open_at_end": 0}, never="lock_contention long_wait", invented=True)
def mariadb_pool_is_idle(stage):
    mariadb = stage.start(configured.mariadb())
    pool = [stage.connect(Mariadb, mariadb, "SELECT 1") for _ in range(20)]
    stage.watch(mariadb)
    commands = pool[0].ask("SELECT command FROM information_schema.processlist")
    confirm("idle sessions", commands.count("Sleep"), 19, 19)


@lookalike(never="lock_contention long_wait", invented=True)
def apache_workers_queue_to_accept(stage):
    """With nothing to do, all but one wait for the lock that lets them accept."""
    site = f"Mutex flock:. mpm-accept\nListen {servers.HOST}:{servers.free_ports(1)[0]}"
    apache = stage.start(configured.apache(4, site=site))
    stage.watch(apache)
    confirm("its answer", len(stage.connect(Http, apache).ask("/server.conf")), 1)


@lookalike(invented=True)
def redis_workers_wait_for_jobs(stage):
    """Long polls, and no other traffic at all."""
    redis = props.redis(stage)
    polls = long_polls(stage, Redis, redis, "PING", "BLPOP jobs 0")
    stage.watch(redis)
    confirm_unanswered(polls)
    confirm("blocked clients", stage.connect(Redis, redis).info("blocked_clients"), 6, 6)


@lookalike(invented=True)
def nginx_long_polls_beside_traffic(stage):
    nginx = stage.start(configured.nginx(upstream=stage.backend()))
    load = stage.load(Http, nginx, "/proxy/wait/1").closed_loop(2, 0.02)
    polls = long_polls(stage, Http, nginx, "/proxy/wait/1", "/proxy/wait/50000")
    confirm_served(load, stage.watch(nginx), 150)
    confirm_unanswered(polls)


@lookalike(invented=True)
def redis_subscribers_hear_nothing(stage):
    redis = props.redis(stage)
    subscribers = [stage.connect(Redis, redis, "SUBSCRIBE news") for _ in range(10)]
    stage.watch(redis)
    confirm_unanswered(subscribers)
    confirm("subscribers", int(stage.connect(Redis, redis).ask("PUBLISH news none")), 10, 10)


@lookalike(invented=True)
def apache_is_slow_but_steady(stage):
    """Every request takes 0.7 s, and half of the workers are free."""
    apache = stage.start(configured.apache(6, upstream=stage.backend()))
    load = stage.load(Http, apache, "/proxy/wait/700").closed_loop(3, 0.02)
    window = stage.watch(apache, seconds=4)
    confirm_served(load, window, 14)
    confirm("the clients' mean wait in ms", load.mean_ms(window), 699, 740)


@lookalike(invented=True)
def memcached_takes_bursts(stage):
    """A hundred at once, with silence between, and the last just before the window closes."""
    memcached = stage.start(servers.memcached())
    clients = [stage.connect(Memcached, memcached) for _ in range(100)]
    with stage.window(memcached) as window:
        for at_s in 0.2, 1.1, 2.0, 2.9:
            window.until(at_s)
            for client in clients:
                client.send("get key")
            for client in clients:
                client.receive()
            confirm("a burst's length in s", window.now_s - at_s, 0, 0.045)
    confirm("gets", clients[0].stat("cmd_get"), 400, 400)


@lookalike(figures={"traffic.abandoned": 0}, invented=True)
def apache_clients_half_close(stage):
    apache = stage.start(configured.apache(8, prepare=props.cgi("sleep 0.02")))
    load = stage.load(HalfClosingHttp, apache, "/page.cgi").closed_loop(3, 0.02, reconnect=True)
    confirm_served(load, stage.watch(apache), 100)


@lookalike(invented=True)
def postgres_long_query_beside_quick_ones(stage):
    postgres = props.postgres(stage)
    load = stage.load(Postgres, postgres, "SELECT 1").closed_loop(4, 0.01)
    report = stage.connect(Postgres, postgres, "SELECT 1")
    with stage.window(postgres) as window:
        window.until(0.3)
        report.send("SELECT count(*) FROM pgbench_accounts a, pgbench_accounts b")
    confirm_served(load, window, 800)
    confirm_unanswered([report])


@lookalike(figures={"traffic.open_at_end": 0, "traffic.abandoned": 0}, invented=True)
def haproxy_load_ends_mid_window(stage):
    """Some clients leave, and some keep their connections."""
    haproxy = stage.start(configured.haproxy(stage.backend()))
    load = stage.load(Http, haproxy, "/wait/5").closed_loop(6, 0.005)
    with stage.window(haproxy) as window:
        window.until(1)
        for _ in range(4):
            stage.connect(Http, haproxy, "/wait/5")
        load.finish()
    confirm_served(load, window, 200)
    confirm("answers in the second half", len(load.ended(window, after_s=1.5)), 0, 0)


@lookalike(invented=True)
def nginx_sends_large_files(stage):
    """Its socket buffers fill again and again, but the clients keep up."""
    nginx = stage.start(configured.nginx(prepare=props.download(8)))
    load = stage.load(Http, nginx, "/big").closed_loop(2, 0.1)
    window = stage.watch(nginx)
    confirm_served(load, window, 35)
    confirm("the clients' mean wait in ms", load.mean_ms(window), 0, 40)


@lookalike(never="leak")
def redis_cache_fills_and_levels_off(stage):
    redis = props.redis(stage, "maxmemory 50mb\nmaxmemory-policy allkeys-random")
    client = stage.connect(Redis, redis)
    with stage.window(redis, seconds=4) as window:
        for step in range(1000):
            window.until(step / 250)
            client.ask(f"SETRANGE key:{step} 60000 x")
    confirm("evictions, of 250 keys a second", client.info("evicted_keys"), 150, 350)


@lookalike(figures={"traffic.open_at_end": 0})
def redis_unix_client_left_a_request(stage):
    redis = props.redis(stage)
    load = stage.load(Redis, redis, "GET key").closed_loop(2, 0.01)
    admin = stage.connect(Redis, redis)
    with stage.window(redis) as window:
        client = stage.connect(Redis, str(redis.folder / "redis.sock"), "PING")
        client.send("BLPOP jobs 0")
        window.until(0.3)
        confirm("blocked clients", admin.info("blocked_clients"), 1, 1)
        client.close()
        window.until(2.8)
        load.finish()
    confirm_served(load, window, 300)
    confirm("blocked clients", admin.info("blocked_clients"), 0, 0)
