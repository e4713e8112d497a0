"""The package's unit, with its sandbox, under a real systemd and beside Debian's Redis."""

import gzip
import re
import shutil

import pytest

from harness.loads import closed_loop
from harness.on_demand import fetch, sample
from harness.processes import run, spawn, wait_until
from harness.profiler import parse_profile
from harness.scrapers import ALLOY, get, total
from harness.servers import HOST, Server

SERVE, REDIS = Server(0, 9477), Server(0, 6379)
REQUESTS = 'perfbpf_requests_total{service="redis-server.service"}'
UP = "perfbpf_target_up"
STATE = "var/lib/private/perfbpf"
RECORD = "--record /var/lib/perfbpf/recordings --record-after 1s --record-duration 2s"


@pytest.fixture(autouse=True)
def installed(machine):
    machine.run("dpkg", "--install", "/root/perfbpf.deb")
    machine.run("systemctl", "start", "redis-server")
    yield
    print(machine.run("journalctl", "--unit=perfbpf", "--lines=20").stdout)  # shown on a failure
    machine.run("dpkg", "--purge", "perfbpf")
    machine.run("systemctl", "reset-failed")
    (machine.folder / "etc/default/perfbpf").unlink(missing_ok=True)


def await_serving(machine):
    def serves():
        assert machine.show("perfbpf", "ActiveState") == "active", machine.journal("perfbpf")
        return "perfbpf: serving" in machine.journal("perfbpf")

    wait_until(serves, "serve")


def start(machine, options=None):
    if options:
        (machine.folder / "etc/default/perfbpf").write_text(f'PERFBPF_OPTIONS="{options}"\n')
    machine.run("systemctl", "enable", "--now", "perfbpf")
    await_serving(machine)


def ping(count):
    closed_loop(REDIS.address, b"PING\r\n", each=count, reply_end=b"\r\n")


def await_requests(count):
    wait_until(lambda: f"{REQUESTS} ".encode() in fetch(SERVE, "/metrics")[1], "requests")
    wait_until(lambda: sample(SERVE, REQUESTS) >= count, "requests")
    assert sample(SERVE, REQUESTS) == count


def busy_redis():
    return spawn("redis-benchmark", "-h", HOST, "-c", 2, "-t", "set", "-n", 2_000_000, "--csv")


def functions(answer):
    return {name for each in answer.samples for name in each.functions}


def test_the_unit_gives_metrics_and_named_stacks_from_its_sandbox(machine):
    assert machine.show("perfbpf", "UnitFileState") == "disabled"
    start(machine)
    status = machine.run("cat", f"/proc/{machine.show('perfbpf', 'MainPID')}/status").stdout
    assert re.search(r"^Uid:\t6\d{4}\t", status, re.M) and "NoNewPrivs:\t1" in status
    filters = re.compile(r"Seccomp_filters:\t(\d+)")
    of_init = filters.search(machine.run("cat", "/proc/1/status").stdout)
    assert int(filters.search(status)[1]) > int(of_init[1])
    ping(200)
    await_requests(200)
    limit = 'perfbpf_budget_limit{service="redis-server.service",budget="fds"}'
    wait_until(lambda: limit.encode() in fetch(SERVE, "/metrics")[1], "Redis's limits")
    with busy_redis():
        names = functions(get(SERVE, "curl", "profile?seconds=2"))
    assert {"aeMain", "readQueryFromClient", "tcp_sendmsg"} <= names


def test_a_scraper_gets_a_units_allocations_from_the_sandbox(machine):
    start(machine, "--unit redis-server")
    with busy_redis():

        def allocated():
            answer = get(SERVE, ALLOY, "allocs")
            get(SERVE, ALLOY, "profile?seconds=3")
            return answer and total(answer.samples, "alloc_space", "readQueryFromClient")

        wait_until(allocated, "allocations")


def test_a_recording_is_saved_in_the_units_own_folder(machine):
    with busy_redis():
        start(machine, f"--unit redis {RECORD} --budget requests.per_second<10")
        wait_until(lambda: "Recorded because" in machine.journal("perfbpf"), "a recording")
    assert sample(SERVE, 'perfbpf_recordings_total{outcome="saved"}') == 1
    (path,) = (machine.folder / STATE / "recordings").iterdir()
    profile = parse_profile(gzip.decompress(path.read_bytes()).decode())
    assert profile["requests"]["endpoints"][0]["name"] == "SET"
    assert "aeMain" in {frame["function"] for frame in profile["frames"]}
    assert path.stat().st_mode & 0o077 == 0
    assert profile["heap"]["allocator"] == "jemalloc"
    assert "CAP_" not in str([profile["notes"], profile["unavailable"]])
    machine.run("perfbpf", "doctor", f"/var/lib/perfbpf/recordings/{path.name}")
    machine.run("dpkg", "--purge", "perfbpf")
    assert not list(machine.folder.glob("var/lib/**/perfbpf"))
    assert machine.show("perfbpf", "MainPID") == "0"


def test_an_alias_is_awaited_and_followed_through_restarts(machine):
    machine.run("systemctl", "stop", "redis-server")
    start(machine, "--unit redis")
    serve_pid = machine.show("perfbpf", "MainPID")
    wait_until(lambda: "no such unit: 'redis'" in machine.journal("perfbpf"), "its message")
    assert sample(SERVE, UP) == 0
    steps = [["start"], ["restart"], ["kill", "--signal=KILL"]]  # after which systemd restarts it
    for life, step in enumerate(steps, start=1):
        machine.run("systemctl", *step, "redis")
        wait_until(lambda: machine.journal("perfbpf").count("measuring") == life, "a new Redis")
        wait_until(lambda: machine.show("redis", "SubState") == "running", "Redis")
        ping(100)
        await_requests(100 * life)
    assert "measuring redis-server.service" in machine.journal("perfbpf")
    assert sample(SERVE, UP) == 1 and machine.show("perfbpf", "MainPID") == serve_pid


def install_older_package(machine):
    tree = machine.folder / "root/older"
    run("dpkg-deb", "--raw-extract", machine.folder / "root/perfbpf.deb", tree)
    run("sed", "-i", "s/^Version: .*/&~1/", tree / "DEBIAN/control")
    run("dpkg-deb", "-Znone", "--build", tree)
    shutil.rmtree(tree)
    machine.run("dpkg", "--install", "/root/older.deb")


def test_an_upgrade_restarts_the_unit_and_keeps_its_options_and_recordings(machine):
    install_older_package(machine)
    token = machine.folder / "root/token"
    token.write_text("secret\n")
    token.chmod(0o600)
    start(machine, f"--unit redis --token-file /root/token {RECORD}")
    recording = machine.folder / STATE / "recordings/perfbpf-20010101T000000Z-old-0123abcd.json.gz"
    recording.touch()
    old_pid = machine.show("perfbpf", "MainPID")

    machine.run("dpkg", "--install", "/root/perfbpf.deb")
    await_serving(machine)
    new_pid = machine.show("perfbpf", "MainPID")
    assert new_pid != old_pid and recording.exists()
    assert machine.run("readlink", f"/proc/{new_pid}/exe").stdout == "/usr/bin/perfbpf\n"
    assert machine.show("perfbpf", "UnitFileState") == "enabled"
    assert fetch(SERVE, "/metrics")[0] == 401
    assert fetch(SERVE, "/metrics", {"Authorization": "Bearer secret"})[0] == 200

    machine.run("systemctl", "stop", "perfbpf")
    assert machine.show("perfbpf", "Result") == "success"
    machine.run("dpkg", "--install", "/root/perfbpf.deb")
    assert machine.show("perfbpf", "ActiveState") == "inactive"


def test_wrong_options_stop_the_unit_with_their_cause_in_the_journal(machine):
    (machine.folder / "etc/default/perfbpf").write_text("PERFBPF_OPTIONS=--token-file=/missing\n")
    machine.run("systemctl", "start", "perfbpf", check=False)
    wait_until(lambda: machine.show("perfbpf", "ExecMainStatus") == "2", "serve to exit")
    wait_until(lambda: "cannot read /missing" in machine.journal("perfbpf"), "its message")
    assert machine.show("perfbpf", "SubState") == "failed"
