"""Endpoints in each command and format, and what must be in none of them."""

import gzip
import json
import re
import time

import psycopg2
import pytest
from pytest import approx

from harness import configured, on_demand, servers
from harness.browser import chromium
from harness.exports import assert_inert, pprof
from harness.loads import connect, http_get, round_trip
from harness.paths import PERFBPF
from harness.processes import run, wait_until
from harness.profiler import profiling
from harness.routes import counts, endpoints, h2load, mixed_load, serving
from harness.stacks import report
from harness.terminal import terminal

VIEWS = "summary details endpoints cpu offcpu wall heap stalls syscalls".split()


def saved(profile, path):
    path.write_text(profile.text)
    return path


@pytest.fixture(scope="module")
def shop():
    with serving("threads") as server:
        yield server


@pytest.fixture(scope="module")
def even(shop, tmp_path_factory):
    with profiling(shop.pid, "-F", 499) as profile:
        mixed_load(shop, ["/light", "/heavy", "/orders"], 60, clients=1)
    return saved(profile, tmp_path_factory.mktemp("endpoints") / "even.json")


def test_the_summary_has_the_top_rows_and_its_next_command_works(even):
    summary = report(even).decode()
    assert re.search(r"^GET /heavy .* computing$", summary, re.M)
    assert re.search(r"^GET /orders .* Redis, 20 commands$", summary, re.M)
    assert "--endpoint 'GET /heavy' --view wall" in summary
    assert b"GET /heavy" in report(even, "--endpoint", "GET /heavy", "--view", "wall")


@pytest.mark.parametrize(
    "process, labels",
    [("", ["GET /heavy", "GET /light"]), ("cart", ["routes: GET /heavy", "cart: GET /light"])],
)
def test_rows_name_their_programs_only_if_there_are_several(even, tmp_path, process, labels):
    document = json.loads(even.read_text())
    endpoints(document)["GET /light"]["process"] = process  # "(not traced)" has none
    (tmp_path / "changed.json").write_text(json.dumps(document))
    summary = report(tmp_path / "changed.json").decode()
    assert [label for label in labels if f"\n{label} " in summary] == labels


@pytest.mark.parametrize("typed", ["GET /heavy", "get /heavy", "/heavy", " heavy\r\n"])
def test_a_name_as_users_type_it(even, typed):
    document = json.loads(report(even, "--endpoint", typed, "--json"))
    assert document["narrowed"]["endpoint"] == "GET /heavy" and document["requests"]["count"] == 60


@pytest.mark.parametrize("typed, hint", [("GET", "more of the name"), ("GET /haevy", "GET /heavy")])
def test_a_name_that_fits_none_or_several(even, typed, hint):
    result = run(PERFBPF, "report", even, "--endpoint", typed, check=False)
    assert result.returncode == 2 and hint in result.stderr


def test_pprof_has_the_endpoint_as_a_label(even):
    top = pprof(even, "-top", "-cum", "-tagfocus", "endpoint=GET /light")
    assert re.search(r" light$", top, re.M) and not re.search(r" heavy$", top, re.M)


def test_a_budget_for_one_endpoint(even):
    def status(budget):
        return run(PERFBPF, "check", even, "--budget", budget, check=False).returncode

    assert status("requests.endpoints[GET /light].demand_ms<6") == 0
    assert status("requests.endpoints[GET /heavy].demand_ms<6") == 1
    assert status("requests.endpoints[GET /orders].upstreams[GET].calls_per_request<5") == 1
    assert status("requests.endpoints[GET /gone].demand_ms<6") != 0


def changes(diff, section):
    (rows,) = [each["rows"] for each in diff["sections"] if each["id"] == section]
    return {row["name"]: row["verdict"] for row in rows if row["real"]}


def test_diff_tells_a_change_in_the_mix_from_a_dearer_endpoint(shop, even, tmp_path):
    with profiling(shop.pid) as profile:
        mixed_load(shop, ["/light", "/orders", *["/heavy"] * 4], 30, clients=1)
    mixed = saved(profile, tmp_path / "mixed.json")
    diff = json.loads(run(PERFBPF, "diff", even, mixed, "--json").stdout)
    assert changes(diff, "endpoint_mix")["GET /heavy"] == "up"
    assert not changes(diff, "endpoint_demand").keys() & {"GET /heavy", "GET /light"}
    assert diff["demand_change"] == approx({"by_mix_ms": 3.5, "by_cost_ms": 0}, abs=0.5)
    assert "The mix changed: GET /heavy" in diff["summary"]

    with profiling(shop.pid) as profile:
        mixed_load(shop, ["/medium", "/heavy", "/orders"], 60, clients=1)
    dearer = tmp_path / "dearer.json"
    dearer.write_text(profile.text.replace("GET /medium", "GET /light"))
    diff = json.loads(run(PERFBPF, "diff", even, dearer, "--json").stdout)
    assert changes(diff, "endpoint_demand")["GET /light"] == "up"
    assert not changes(diff, "endpoint_mix") and "GET /light got dearer" in diff["summary"]
    assert diff["demand_change"] == approx({"by_mix_ms": 0, "by_cost_ms": 1}, abs=0.3)


def test_clicking_an_endpoint_gives_its_flame_graph(even, tmp_path):
    page = tmp_path / "page.html"
    page.write_bytes(report(even, "--format", "html"))
    with chromium() as browser:
        browser.open(page)

        def await_frames(present, absent=None):
            def is_drawn():
                names = browser.texts(".frame")
                return present in names and absent not in names

            wait_until(is_drawn, f"{present} without {absent}")

        assert not browser.errors()
        await_frames("heavy")
        browser.find('#endpoints button[title="GET /light"]').click()
        await_frames("light", absent="heavy")
        assert browser.text("#flame-subject") == "GET /light"
        browser.find('#endpoints button[title="GET /orders"]').click()
        assert "SMEMBERS" in browser.text("#endpoint-details")
        browser.find('#endpoints button[title="GET /orders"]').click()
        await_frames("heavy")
        assert not browser.errors()


def test_the_page_of_a_server_with_several_workers(tmp_path):
    with serving("processes") as server, profiling(server.pid) as profile:
        mixed_load(server, ["/light"], 5)
    page = tmp_path / "page.html"
    page.write_bytes(report(saved(profile, tmp_path / "profile.json"), "--format", "html"))
    with chromium() as browser:
        browser.open(page)
        assert not browser.errors() and len(browser.texts("#processes tbody tr")) == 5


def test_top_lists_endpoints(shop, tmp_path):
    with terminal(tmp_path) as screen:
        screen.start_top("-p", shop.pid)
        screen.press("e")
        screen.expect("No request had a name")

        def is_listed():
            mixed_load(shop, ["/medium"], 10, clients=1)
            return re.search(r"^GET /medium .* computing", screen.text(), re.M)

        wait_until(is_listed, "the endpoint")
        screen.press("q")
        screen.expect("e endpoints")


def test_serve_gives_endpoints_only_behind_its_flag(shop, tmp_path):
    with on_demand.serving("-p", shop.pid) as plain:
        mixed_load(shop, ["/medium"], 5, clients=1)
        assert b"/medium" not in on_demand.fetch(plain, "/metrics")[1]
    with on_demand.serving("-p", shop.pid, "--endpoint-metrics") as exporter:
        for _ in range(2):
            mixed_load(shop, ["/medium", "/fail"], 20, clients=1)
            time.sleep(0.3)  # or the last answer is given again
            metrics = on_demand.fetch(exporter, "/metrics")[1].decode()

    def value(family, name):
        return float(re.search(rf'_endpoint_{family}{{.*endpoint="{name}"}} (\S+)', metrics)[1])

    run("promtool", "check", "metrics", input=metrics, stdin=None)
    assert value("duration_seconds_count", "GET /medium") == 40
    assert (value("errors_total", "GET /medium"), value("errors_total", "GET /fail")) == (0, 40)
    assert value("cpu_seconds_total", "GET /medium") == approx(40 * 0.006, rel=0.15)


def every_output(profile, folder):
    path = saved(profile, folder / "profile.json")
    outputs = [profile.stdout.encode(), profile.stderr.encode(), path.read_bytes()]
    outputs += [report(path, "--view", view) for view in VIEWS]
    outputs += [report(path, "--slow"), report(path, "--format", "html")]
    outputs += [run(PERFBPF, "doctor", path).stdout.encode()]
    outputs += [run(PERFBPF, "diff", path, path).stdout.encode()]
    for view in ("cpu", "wall"):
        outputs += [report(path, "--view", view, "--format", "folded")]
        outputs += [gzip.decompress(report(path, "--view", view, "--format", "pprof"))]
    return outputs


SECRET = "hunter2Zq"
HTTP_WITH_SECRETS = [
    f"GET /proxy/login?password={SECRET} HTTP/1.1\r\nHost: a\r\n\r\n",
    f"GET /proxy/login;session={SECRET} HTTP/1.1\r\nHost: a\r\n\r\n",
    f"GET /proxy/reset/{SECRET}/confirm HTTP/1.1\r\nHost: a\r\n\r\n",
    f"GET /proxy/users/{SECRET}@example.org HTTP/1.1\r\nHost: a\r\n\r\n",
    f"GET http://{SECRET}/proxy/login HTTP/1.1\r\nHost: {SECRET}\r\n\r\n",
    f"GET /proxy/login HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {SECRET}\r\n\r\n",
    f"POST /proxy/login HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{SECRET}",
]
SQL_WITH_SECRETS = [
    f"SELECT '{SECRET}', E'\\'{SECRET}', $x${SECRET}$x$, 4111111111111111",
    f"SELECT /* user={SECRET} /* nested */ {SECRET} */ 1 -- {SECRET}",
    f"SET application_name = {SECRET}",
    f"ALTER ROLE postgres PASSWORD '{SECRET}'",
]


def test_planted_secrets_are_in_no_output(tmp_path):
    with (
        servers.nginx() as origin,
        servers.nginx(origin) as proxy,
        servers.redis() as store,
        servers.memcached() as cache,
        servers.postgres() as postgres,
        configured.unbound() as resolver,
    ):
        pids = [each.pid for each in (proxy, store, cache, postgres, resolver)]
        targets = ",".join(map(str, pids))
        with (
            on_demand.serving("-p", targets, "--endpoint-metrics") as exporter,
            profiling(pids, "--tls", "-F", 2000) as profile,
        ):
            with connect(proxy.address) as client:
                for request in HTTP_WITH_SECRETS * 20:
                    round_trip(client, request.encode())
            for scheme, port in (("http", "http2"), ("https", "tls")):
                url = f"{scheme}://{servers.HOST}:{proxy.ports[port]}/{scheme}/{SECRET}?k={SECRET}"
                h2load(20, "-H", f"cookie: {SECRET}", url)
            for command in ("AUTH", "SET user", "GET", "CONFIG", "", "EVAL 'return 1' 0"):
                run("redis-cli", "-p", store.port, input=f"{command} {SECRET}\n", stdin=None)
            with connect(cache.address) as client:
                round_trip(client, f"set {SECRET} 0 0 9\r\n{SECRET}\r\n".encode(), b"\r\n")
            database = psycopg2.connect(
                host=servers.HOST, port=postgres.port, user="postgres", application_name=SECRET
            )
            for statement in SQL_WITH_SECRETS:
                database.cursor().execute(statement)
            database.close()
            query = f"{SECRET}.test A\n"
            run("dnsperf", "-s", servers.HOST, "-p", resolver.port, input=query, stdin=None)
            metrics = on_demand.fetch(exporter, "/metrics")[1]
    names = {row["name"] for row in profile["requests"]["endpoints"]}
    assert names >= {"GET /proxy/reset/{id}/confirm", "POST /proxy/login", "GET /https/{id}"}
    assert names >= {"AUTH", "set", "A", "ALTER ROLE postgres PASSWORD ?", "GET /http/{id}"}
    assert b"POST /proxy/login" in metrics
    for output in [metrics, *every_output(profile, tmp_path)]:
        assert b"hunter" not in output.lower() and b"4111111111111111" not in output


def test_hostile_names_stay_text(even, tmp_path):
    hostile = 'x\x1b[2J\nforged </script><img src=x onerror="document.title=1">\\'
    path = tmp_path / "profile.json"
    text = even.read_text().replace('"GET /orders"', json.dumps(hostile))
    path.write_text(text.replace('"GET"', json.dumps(hostile)))
    assert_inert(run(PERFBPF, "diff", even, path).stdout.encode())
    for options in (["--view", "endpoints"], ["--endpoint", "forged"], ["--slow"], []):
        assert_inert(report(path, *options))
    (tmp_path / "page.html").write_bytes(report(path, "--format", "html"))
    with chromium() as browser:
        browser.open(tmp_path / "page.html")
        browser.find("#endpoints button[title*=forged]").click()
        assert "</script><img" in browser.text("#flame-subject") and not browser.texts("img")


def test_a_target_cannot_put_markup_or_controls_in_a_name():
    with servers.nginx() as server, connect(server.address) as client:
        with profiling(server.pid) as profile:
            round_trip(client, http_get('/a/<img>"\\/\u202e/%1b'))
    assert counts(profile) == {"GET /a/{id}/{id}/{id}": 1}


def test_segments_that_vary_widely_become_an_id():
    names = [a + b + c for a in ("ma", "ro", "ti", "sa", "le") for b in "lnrts" for c in "aeiou"]
    with servers.nginx() as server, connect(server.address) as client:
        with profiling(server.pid) as profile:
            for name in names:
                round_trip(client, http_get(f"/people/{name}/photo"))
    assert counts(profile) == {"GET /people/{id}/photo": len(names)}


def test_a_process_has_at_most_200_names():
    with servers.postgres() as postgres, profiling(postgres.pid) as profile:
        script = "".join(
            f"SELECT 1 AS column_{chr(97 + n // 20)}{'x' * (n % 20)};" for n in range(300)
        )
        run(*servers.postgres_client("psql", postgres), input=script, stdin=None)
    rows = [row for row in endpoints(profile).values() if row["count"]]
    assert len(rows) == 201 and counts(profile)["other"] >= 100
    assert sum(row["count"] for row in rows) == profile["requests"]["count"]


def test_off_gives_the_profile_as_it_was_without_endpoints():
    with servers.redis() as server, profiling(server.pid, "--endpoints", "off") as profile:
        run("redis-benchmark", "-p", server.port, "-t", "set", "-n", 16_000, "-P", 16, "-c", 1)
    requests = profile["requests"]
    assert requests["endpoints"] == [] and "--endpoints off" in profile.view("endpoints")
    assert requests["count"] == requests["round_trips"] == approx(1000, abs=2)
    assert "pipelined" in profile.caveats and "SET" not in profile.text
