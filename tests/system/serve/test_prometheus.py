"""The shipped rules, dashboard, unit and DaemonSet, with a real Prometheus and real servers."""

import bisect
import gzip
import json
import os
import re
import shutil
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml
from pytest import approx

from harness import servers
from harness.loads import closed_loop, connect, round_trip
from harness.paths import ROOT, workload
from harness.processes import NEW_PID_NAMESPACE, TIMEOUT_S, read_line, run, spawn, wait_until
from harness.servers import HOST
from harness.truth import cpu_s, descendants
from harness.users import as_user

PACKAGING = ROOT / "packaging"
RULE_FILES = sorted((PACKAGING / "prometheus").glob("*.yml"))
RULE_TESTS = sorted((ROOT / "tests/prometheus").glob("*.yml"))
WINDOW_S = 4  # stands in for the rules' five minutes
LOAD_S = WINDOW_S + 2.5
LOADS = [(200, 500), (100, 2000)]  # requests a second, and µs of CPU in each


def fetch(port, path):
    opener = build_opener(ProxyHandler({}))
    with opener.open(f"http://{HOST}:{port}{path}", timeout=TIMEOUT_S) as response:
        return response.read()


def get(port, path):
    return fetch(port, path).decode()


def query(port, expression, at=None):
    fields = urlencode({"query": expression, "time": at or time.time()})
    return json.loads(get(port, f"/api/v1/query?{fields}"))["data"]["result"]


def await_line(process, start):
    text = ""
    while start not in text:
        line = read_line(process.stderr)
        assert line, text
        text += line
    return line


@contextmanager
def prometheus(folder, port, targets):
    for file in RULE_FILES:
        (folder / file.name).write_text(file.read_text().replace("[5m]", f"[{WINDOW_S}s]"))
    addresses = [f"{HOST}:{target}" for target in targets]
    config = {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "250ms"},
        "rule_files": [file.name for file in RULE_FILES],
        "scrape_configs": [{"job_name": "perfbpf", "static_configs": [{"targets": addresses}]}],
    }
    (folder / "config.yml").write_text(yaml.safe_dump(config))
    flags = ("--config.file=config.yml", "--storage.tsdb.path=data")
    command = ("prometheus", *flags, f"--web.listen-address={HOST}:{port}")
    with spawn(*command, cwd=folder, stderr=subprocess.PIPE) as process:
        await_line(process, "ready to receive web requests")
        yield


def paced_load(server, per_second, compute_us):
    """After each reply: the time, and the server's CPU time by the kernel."""
    ledger, start = [], time.monotonic()
    with connect(server.address) as connection:
        while time.monotonic() < start + LOAD_S:
            time.sleep(max(0, start + len(ledger) / per_second - time.monotonic()))
            round_trip(connection, f"compute {compute_us}\n".encode())
            ledger.append((time.time(), cpu_s(server.pid)))
    return ledger


@pytest.fixture(scope="module")
def fleet(perfbpf, tmp_path_factory):
    """Two instances of one service, with different loads and costs."""
    port, *targets = servers.free_ports(3)
    with ExitStack() as stack:
        stack.enter_context(prometheus(tmp_path_factory.mktemp("prometheus"), port, targets))
        known = [stack.enter_context(servers.known()) for _ in targets]
        for server, target in zip(known, targets):
            command = (perfbpf, "serve", "-p", server.pid, "--listen", f"{HOST}:{target}")
            serve = stack.enter_context(spawn(*command, stderr=subprocess.PIPE))
            await_line(serve, "perfbpf: serving")
            closed_loop(server.address, b"sleep 1000\n", each=3)
        wait_until(lambda: len(query(port, "perfbpf_requests_total")) == 2, "the first scrapes")
        with ThreadPoolExecutor() as pool:
            ledgers = list(pool.map(paced_load, known, *zip(*LOADS)))
        end = min(ledger[-1][0] for ledger in ledgers)
        yield SimpleNamespace(port=port, ledgers=dict(zip(targets, ledgers)), end=end)


def true_rates(fleet, at):
    """Requests and CPU seconds a second, between the first and last scrapes of the window."""
    requests = cpu = 0
    for target, ledger in fleet.ledgers.items():
        (up,) = query(fleet.port, f'up{{instance="{HOST}:{target}"}}[{WINDOW_S}s]', at)
        start, end = up["values"][0][0], up["values"][-1][0]
        first, last = (bisect.bisect(ledger, (moment,)) - 1 for moment in (start, end))
        assert first >= 0
        requests += (last - first) / (end - start)
        cpu += (ledger[last][1] - ledger[first][1]) / (end - start)
    return requests, cpu


def cores():
    return len(LOADS) * len(os.sched_getaffinity(0))


@pytest.mark.parametrize(
    "rule, law",
    [
        ("service:perfbpf_requests:rate5m", lambda x, cpu: x),
        ("service:perfbpf_demand_seconds:ratio_rate5m", lambda x, cpu: cpu / x),
        ("service:perfbpf_utilization:ratio_rate5m", lambda x, cpu: cpu / cores()),
        ("service:perfbpf_headroom:ratio_rate5m", lambda x, cpu: 1 - cpu / cores()),
    ],
    ids=["X", "D", "U", "headroom"],
)
def test_recorded_figures_are_within_2_percent_of_the_truth(fleet, rule, law):
    (series,) = query(fleet.port, f"{rule}[2s]", fleet.end)
    ratios = [float(value) / law(*true_rates(fleet, at)) for at, value in series["values"]]
    print(rule, ratios)
    # A scrape that the machine held up has a timestamp older than its figures.
    assert statistics.median(ratios) == approx(1, rel=0.02)


def test_every_dashboard_query_returns_data(fleet):
    dashboard = json.loads((PACKAGING / "grafana/perfbpf.json").read_text())
    variables = {row["name"]: row for row in dashboard["templating"]["list"]}
    metric, label = re.fullmatch(r"\w+\((\w+), (\w+)\)", variables["service"]["query"]).groups()
    (service,) = {row["metric"][label] for row in query(fleet.port, metric, fleet.end)}
    expressions = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    assert expressions
    for expression in expressions:
        filled = expression.replace("$service", service).replace("$__rate_interval", "4s")
        filled = filled.replace("$namespace", variables["namespace"]["allValue"])
        values = [row["value"][1] for row in query(fleet.port, filled, fleet.end)]
        assert values and "NaN" not in values, expression


def test_alerts_read_series_that_exist_and_a_healthy_fleet_raises_none(fleet):
    alerts = (PACKAGING / "prometheus/perfbpf.alerts.yml").read_text()
    for selector in set(re.findall(r"perfbpf_\w+(?:\{[^}]*\})?", alerts)):
        assert query(fleet.port, selector, fleet.end), selector
    groups = json.loads(get(fleet.port, "/api/v1/rules"))["data"]["groups"]
    assert {rule["health"] for group in groups for rule in group["rules"]} == {"ok"}
    assert query(fleet.port, "ALERTS", fleet.end) == []


def test_promtool_passes_the_rules_and_each_alert_fires_in_a_test():
    run("promtool", "check", "rules", "--lint-fatal", *RULE_FILES)
    run("promtool", "test", "rules", *RULE_TESTS)
    cases = [case for file in RULE_TESTS for case in yaml.safe_load(file.read_text())["tests"]]
    checks = [check for case in cases for check in case.get("alert_rule_test", [])]
    alerts = {name for file in RULE_FILES for name in re.findall(r"alert: (\w+)", file.read_text())}
    assert {check["alertname"] for check in checks if check["exp_alerts"]} == alerts


def as_the_unit(binary):
    unit = (PACKAGING / "systemd/perfbpf.service").read_text()
    settings = dict(re.findall(r"^(\w+)=(.*)", unit, re.M))
    name, options = settings["Environment"].strip('"').split("=", 1)
    arguments = settings["ExecStart"].replace(f"${name}", options).split()[1:]
    held = settings["AmbientCapabilities"].replace("CAP_", "").lower().split()
    return [*as_user(*held), "--no-new-privs", binary, *arguments]


def as_the_daemonset(binary):
    *_, daemonset = yaml.safe_load_all((PACKAGING / "kubernetes/daemonset.yaml").read_text())
    (container,) = daemonset["spec"]["template"]["spec"]["containers"]
    held = "".join(f",+{name}" for name in container["securityContext"]["capabilities"]["add"])
    runtime = ["unshare", "--cgroup", "setpriv", f"--bounding-set=-all{held.lower()}"]
    words = container["args"]
    arguments = [word.replace("0.0.0.0", HOST) for word in words[: words.index("--token-file")]]
    return [*runtime, *container["command"][:-1], binary, *arguments]


@pytest.mark.parametrize("launch", [as_the_unit, as_the_daemonset])
def test_serve_works_with_the_shipped_privileges(launch, perfbpf, public_dir, loopback_only):
    """In a PID namespace, which is then the whole machine, beside another user's server."""
    server = " ".join([*as_user(uid=65534), shutil.copy(workload("server"), public_dir)])
    script = f'{server} threads {HOST} 128 & "$@"; exit'
    command = (
        *NEW_PID_NAMESPACE,
        "sh",
        "-c",
        script,
        "sh",
        *launch(shutil.copy(perfbpf, public_dir)),
    )
    with spawn(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        address = (HOST, int(read_line(process.stdout)))
        port = int(re.search(r":(\d+)/metrics", await_line(process, "perfbpf: serving"))[1])
        closed_loop(address, b"compute 100\n", each=40)
        counted = re.compile(r"^perfbpf_requests_total\{.*\} 4\d$", re.M)
        wait_until(lambda: counted.search(get(port, "/metrics")), "the requests to be counted")
        assert re.search(r'^perfbpf_budget_used\{.*"fds"', get(port, "/metrics"), re.M)
        with ThreadPoolExecutor(1) as pool:
            profile = pool.submit(fetch, port, "/debug/pprof/profile?seconds=1")
            while not profile.done():
                closed_loop(address, b"compute 5000\n", each=10)
        assert b"serve_connection" in gzip.decompress(profile.result())
        statuses = [Path(f"/proc/{pid}/status").read_text() for pid in descendants(process.pid)]
    (status,) = [text for text in statuses if text.startswith("Name:\tperfbpf\n")]
    sys_admin = 1 << 21
    assert not int(re.search(r"CapPrm:\t(\w+)", status)[1], 16) & sys_admin
