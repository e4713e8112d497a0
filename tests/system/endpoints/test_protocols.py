"""Counts, names and errors, against each real server's own figures."""

import re
import socket
import urllib.request
from collections import Counter

import psycopg2
import pymysql
import pytest
import redis

from harness import configured, servers, shops
from harness.loads import connect, http_get, round_trip
from harness.processes import run, wait_until
from harness.profiler import profiling
from harness.routes import counts, endpoints, h2load

EXACT = ("--endpoints", "exact")


def within_1_percent(count):
    return pytest.approx(count, rel=0.01)


def errors(profile):
    return {name: row["errors"] for name, row in endpoints(profile).items() if row["errors"]}


def profile_of_pipelines(commands, count, depth):
    """Returns it, and Redis's own count of each command."""
    with servers.redis(cpu=1) as server, redis.Redis(*server.address) as client:
        with profiling(server.pid) as profile:
            load = ["-t", ",".join(commands), "-n", count, "-P", depth, "-d", 100, "-c", 8]
            run("redis-benchmark", "-p", server.port, *load, cpu=0)
        truth = client.info("commandstats")
    return profile, {name: truth[f"cmdstat_{name.lower()}"]["calls"] for name in commands}


@pytest.mark.parametrize(
    "commands, count, depth",
    [(["SET", "GET"], 40_000, 1), (["SET", "GET"], 400_000, 16), (["SET"], 1_000_000, 1000)],
)
def test_pipelined_commands_are_counted_as_redis_counts_them(commands, count, depth):
    profile, truth = profile_of_pipelines(commands, count, depth)
    requests, rows = profile["requests"], endpoints(profile)
    assert requests["count"] == within_1_percent(sum(truth.values()))
    assert requests["unit"] == "requests" and "pipelined" not in profile.caveats
    assert depth > 16 or requests["round_trips"] == within_1_percent(requests["count"] / depth)
    for name, calls in truth.items():
        margin = max(2 * rows[name]["count_error"], 0.01 * calls)
        assert rows[name]["count"] == pytest.approx(calls, abs=margin) and margin < 0.6 * calls


def test_deep_pipelines_whose_commands_change_have_an_honest_margin():
    profile, truth = profile_of_pipelines(["SET", "GET"], 2_000_000, 1000)
    count, error = profile["requests"]["count"], profile["requests"]["count_error"]
    assert count == pytest.approx(sum(truth.values()), abs=2 * error) and error < 0.15 * count


def test_a_rare_slow_command_is_not_lost_in_the_sample():
    with servers.redis(cpu=1) as server, redis.Redis(*server.address) as client:
        with profiling(server.pid) as profile:
            for _ in range(4):
                run("redis-benchmark", "-p", server.port, "-t", "get", "-n", 40_000, cpu=0)
                client.eval("for i=1,8000000 do end", 0)
    assert profile["requests"]["endpoints_mode"] == "sampled"
    assert endpoints(profile)["EVAL"]["count"] == pytest.approx(4, abs=1)
    assert endpoints(profile)["EVAL"]["demand_ms"] > 1000 * endpoints(profile)["GET"]["demand_ms"]


def test_redis_s_errors(each_socket_path):
    with servers.redis() as server, profiling(server.pid) as profile:
        with redis.Redis(*server.address) as client:
            batch = client.pipeline(transaction=False).set("word", "x")
            for _ in range(10):
                batch.incr("word").incr("number").client_id()
            batch.execute(raise_on_error=False)
    assert counts(profile) == {"SET": 1, "INCRBY": 20, "CLIENT ID": 10}
    assert errors(profile) == {"INCRBY": 10}


def test_memcached_s_commands():
    with servers.memcached() as server, connect(server.address) as client:
        with profiling(server.pid) as profile:
            for _ in range(50):
                round_trip(client, b"set word 0 0 3\r\nget\r\n", b"STORED\r\n")
                round_trip(client, b"get word\r\nget a b\r\nincr word 1\r\n", b"value\r\n")
        truth = round_trip(client, b"stats\r\n", b"END\r\n")
    assert b"cmd_set 50\r" in truth
    assert counts(profile) == {"set": 50, "get": 100, "incr": 50}
    assert errors(profile) == {"incr": 50}


def test_routes_and_errors_match_nginx_s_log(each_socket_path):
    site = """access_log access.log combined buffer=1m flush=100ms;
              location /users/ { return 200 "ok\\n"; } location /broken { return 503 "ok\\n"; }"""
    paths = ["/", "/users/17?page=2", "/users/18/orders", "/users/9", "/broken"]
    with configured.nginx(site) as server, connect(server.address) as client:
        with profiling(server.pid) as profile:
            for path in paths * 100:
                round_trip(client, http_get(path))
        log = server.folder / "access.log"
        wait_until(lambda: log.read_text().count("\n") == 500, "nginx's log")
        lines = re.findall(r'"(GET [^ ?]*)\S* HTTP/1.1" (\d+)', log.read_text())
    routes = [(re.sub(r"\d+", "{id}", name), status) for name, status in lines]
    assert counts(profile) == Counter(name for name, _ in routes)
    assert errors(profile) == Counter(name for name, status in routes if status == "503")


@pytest.mark.parametrize("version", ["http1", "http2"])
def test_pipelines_and_streams_are_counted_as_h2load_counts_them(version):
    with servers.nginx(cpu=1) as server, profiling(server.pid) as profile:
        port, flags = (server.port, ["--h1"]) if version == "http1" else (server.ports[version], [])
        urls = [f"http://{servers.HOST}:{port}{path}" for path in ("/a", "/users/17")]
        mean_ms = h2load(100_000, "-c", 4, "-m", 10, *flags, *urls)
    requests = profile["requests"]
    assert requests["count"] == within_1_percent(100_000) and requests["round_trips"] < 60_000
    assert not profile.caveats & {"pipelined", "multiplexed"}
    assert 0.1 * mean_ms < requests["response_ms"]["mean"] < 1.2 * mean_ms
    for name in ("GET /a", "GET /users/{id}"):
        assert counts(profile)[name] == pytest.approx(50_000, rel=0.1)


def etcd_calls(server):
    with urllib.request.urlopen(server.url("/metrics")) as reply:
        pattern = r'grpc_server_started_total\{grpc_method="(\w+)",grpc_service="(.*?)".* (\d+)'
        found = re.findall(pattern, reply.read().decode())
    return Counter({f"/{service}/{method}": int(count) for method, service, count in found})


def test_grpc_methods_match_etcd_s_metrics():
    with configured.etcd() as server:
        etcdctl = ["etcdctl", "--endpoints", server.url("")]
        wait_until(lambda: not run(*etcdctl, "get", "a", check=False).returncode, "etcd")
        before = etcd_calls(server)
        with profiling(server.pid) as profile:
            for number in range(10):
                run(*etcdctl, "put", f"key{number}", "value")
                run(*etcdctl, "get", f"key{number}")
                run(*etcdctl, "get", "a", "--rev", 1000, check=False)
        truth = etcd_calls(server) - before
    assert truth == {"/etcdserverpb.KV/Put": 10, "/etcdserverpb.KV/Range": 20}
    assert counts(profile) == truth and profile["requests"]["count"] == 30
    assert errors(profile) == {"/etcdserverpb.KV/Range": 10}
    assert endpoints(profile)["/etcdserverpb.KV/Put"]["protocol"] == "grpc"


def words_of(statement):
    return re.findall(r"[a-z_]+", statement.lower().replace("current_timestamp", ""))


@pytest.fixture(scope="module")
def postgres():
    with servers.postgres("-c", "shared_preload_libraries=pg_stat_statements") as server:
        yield server


@pytest.mark.parametrize("mode", ["simple", "extended", "prepared"])
def test_statements_match_pg_stat_statements(postgres, mode):
    database = psycopg2.connect(host=servers.HOST, port=postgres.port, user="postgres")
    database.autocommit = True
    with database.cursor() as cursor:
        cursor.execute("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
        cursor.execute("SELECT pg_stat_statements_reset()")
        with profiling(postgres.pid, *EXACT) as profile:
            run(*servers.postgres_client("pgbench", postgres, "-n", "-c", 2, "-t", 200, "-M", mode))
        cursor.execute("SELECT query, calls FROM pg_stat_statements WHERE calls > 100")
        truth = {tuple(words_of(query)): calls for query, calls in cursor}
    database.close()
    seen = {tuple(words_of(name)): count for name, count in counts(profile).items() if count > 100}
    assert len(truth) >= 5 and len(seen) == 7 and truth.items() <= seen.items()
    assert "SELECT abalance FROM pgbench_accounts WHERE aid = ?" in counts(profile)


def test_mysql_s_statements_match_its_counters():
    with configured.mariadb() as server:
        with profiling(server.pid) as profile:
            database = pymysql.connect(host=servers.HOST, port=server.port, user="root")
            with database, database.cursor() as cursor:
                cursor.execute("CREATE TABLE test.items (id INT PRIMARY KEY, name TEXT)")
                for number in range(50):
                    cursor.execute("INSERT IGNORE test.items VALUES (%s, %s)", (number, "it's"))
                    cursor.execute("SELECT name FROM test.items WHERE id = %s", (number,))
                    with pytest.raises(pymysql.ProgrammingError):
                        cursor.execute("DELETE FROM test.missing")
                cursor.execute("SHOW SESSION STATUS LIKE 'Com_insert'")
                assert cursor.fetchone()[1] == "50"
    assert {name for name, count in counts(profile).items() if count == 50} == {
        "INSERT IGNORE test.items VALUES (?, ?)",
        "SELECT name FROM test.items WHERE id = ?",
        "DELETE FROM test.missing",
    }
    assert errors(profile) == {"DELETE FROM test.missing": 50}


def test_mysql_s_prepared_statements():
    script = """$db = new mysqli("127.0.0.1", "root", "", "test", $argv[1]);
        $query = $db->prepare("SELECT seq FROM seq_1_to_9 WHERE seq = ?");
        for ($id = 0; $id < 40; $id++) { $query->execute([$id]); $query->get_result(); }"""
    with configured.mariadb() as server, profiling(server.pid) as profile:
        run("php", "-r", script, server.port)
    assert counts(profile)["SELECT seq FROM seq_1_to_9 WHERE seq = ?"] == 40


def test_fastcgi_routes():
    with shops.php_fpm() as server, profiling(server.pid) as profile:
        for path in ["/items/1", "/items/22?key=x", "/about"] * 10:
            urllib.request.urlopen(server.url(path)).close()
    assert counts(profile) == {"GET /items/{id}": 20, "GET /about": 10}
    assert endpoints(profile)["GET /about"]["protocol"] == "fastcgi"


def test_dns_queries_match_unbound_s_counters(tmp_path, each_socket_path):
    queries = tmp_path / "queries"
    queries.write_text("shop.test A\nshop.test A\nshop.test MX\nelsewhere.example TXT\n")
    with configured.unbound() as server:
        with profiling(server.pid, *EXACT) as profile:
            run("dnsperf", "-s", servers.HOST, "-p", server.port, "-d", queries, "-n", 2000)
        control = ["/usr/sbin/unbound-control", "-c", server.folder / "server.conf", "stats"]
        truth = re.findall(r"num\.query\.type\.(\w+)=(\d+)", run(*control).stdout)
    assert counts(profile) == {kind: int(count) for kind, count in truth}
    assert profile["requests"]["count"] == 8000 and errors(profile) == {"TXT": 2000}
    assert [port["protocol"] for port in profile["requests"]["ports"]] == ["dns"]
    assert profile["requests"]["demand_ms"] < 0.2


def test_datagrams_of_another_protocol_are_counted():
    echo = """udp = socket.socket(type=socket.SOCK_DGRAM); udp.bind(listener.getsockname()); \
peer.close(); [udp.sendto(*udp.recvfrom(99)) for _ in iter(int, 1)]"""
    with servers.scripted(echo) as server, socket.socket(type=socket.SOCK_DGRAM) as client:
        assert connect(server.address).recv(1) == b""
        client.settimeout(10)
        with profiling(server.pid) as profile:
            for _ in range(500):
                client.sendto(b"ping", server.address)
                assert client.recv(99) == b"ping"
    assert profile["requests"]["count"] == within_1_percent(500)
