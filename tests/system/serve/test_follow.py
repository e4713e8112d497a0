"""serve, when a unit or a cgroup comes, goes and comes back. tests/systemd has real units."""

import os
import secrets
from contextlib import contextmanager

import pytest

from harness import servers, users
from harness.cgroups import cgroup
from harness.loads import closed_loop
from harness.on_demand import fetch, sample, serving
from harness.paths import PERFBPF
from harness.processes import read_line, run, spawn, wait_until

UP = "perfbpf_target_up"


@pytest.fixture
def slice_():
    with cgroup(name=f"perfbpf-test-{secrets.token_hex(4)}.slice") as top:
        yield top


@contextmanager
def started(top, name):
    group = top.child(name)
    with servers.known() as server:
        group.add(server.pid)
        yield server
    group.folder.rmdir()


def metrics(server):
    return fetch(server, "/metrics")[1].decode()


def test_a_unit_is_awaited_and_keeps_its_counters_through_restarts(slice_):
    unit = f"web-{secrets.token_hex(4)}.service"
    requests = f'perfbpf_requests_total{{service="{unit}"}}'
    with serving("--unit", unit.removesuffix(".service")) as serve:
        assert "waiting for the target: no such unit" in read_line(serve.stderr)
        assert sample(serve, UP) == 0
        status, body = fetch(serve, "/debug/pprof/profile")
        assert status == 500 and b"no such unit" in body
        descriptors = os.listdir(f"/proc/{serve.pid}/fd")
        for life in 1, 2:
            with started(slice_, unit) as server:
                assert f"measuring {unit}" in read_line(serve.stderr)
                assert sample(serve, UP) == 1
                closed_loop(server.address, b"sleep 100\n", each=20)
            assert "the target is gone; waiting" in read_line(serve.stderr)
            assert (sample(serve, UP), sample(serve, requests)) == (0, 20 * life)
            assert "perfbpf_cpu_cores{" not in metrics(serve)
        wait_until(lambda: len(os.listdir(f"/proc/{serve.pid}/fd")) <= len(descriptors), "closing")


def test_a_new_cgroup_is_taken_when_the_old_one_is_left_empty(slice_):
    unit = f"web-{secrets.token_hex(4)}.service"
    slice_.child(f"old.slice/{unit}")
    with serving("--unit", unit) as serve, started(slice_, f"new.slice/{unit}"):
        assert f"measuring {unit}" in read_line(serve.stderr)
        assert sample(serve, f'perfbpf_cpu_cores{{service="{unit}"}}') > 0


def test_a_target_whose_cgroup_stands_empty_is_not_up(slice_):
    group = slice_.child("job")
    with serving("--cgroup", group.folder, "--follow") as serve:
        with servers.known() as server:
            group.add(server.pid)
            wait_until(lambda: sample(serve, UP) == 1, "the target")
        wait_until(lambda: sample(serve, UP) == 0, "its absence")


def test_a_cgroup_is_followed_only_when_that_is_asked_for(slice_):
    folder = slice_.folder / "job"
    result = run(PERFBPF, "serve", "--listen", ":0", "--cgroup", folder, check=False)
    assert result.returncode == 3 and "no such cgroup" in result.stderr
    folder.mkdir()
    with serving("--cgroup", folder) as plain, serving("--cgroup", folder, "--follow") as follower:
        folder.rmdir()
        assert b"With --follow" in plain.stderr.read()
        assert os.waitid(os.P_PID, plain.pid, os.WEXITED | os.WNOWAIT).si_status == 0
        assert "waiting" in read_line(follower.stderr)
        folder.mkdir()
        assert f"measuring {slice_.path}/job" in read_line(follower.stderr)


def test_what_waiting_cannot_mend_is_refused_at_once(public_dir):
    result = run(PERFBPF, "serve", "-p", os.getpid(), "--follow", check=False)
    assert result.returncode == 2 and "--follow needs a name" in result.stderr
    run("cp", PERFBPF, public_dir)
    words = (public_dir / PERFBPF.name, "serve", "--listen", ":0", "--unit", "no-such-unit")
    result = run(*users.as_user(), *words, check=False)
    assert result.returncode == 3 and "CAP_BPF" in result.stderr


@pytest.mark.parametrize(
    "name, links, unit",
    [
        ("www", "www=/lib/systemd/system/http.service http=shop.service", "shop.service"),
        ("www@a.b.service", "www@=shop@.service", "shop@a.b.service"),
        ("www", "www=/dev/null", None),
        ("www", "www=http.service http=www.service", None),
    ],
)
def test_an_alias_leads_to_its_unit(slice_, name, links, unit):
    script = "mount -t tmpfs none /run; mkdir -p /run/systemd/system; cd /run/systemd/system; "
    for link, target in (each.split("=") for each in links.split()):
        script += f"ln -s {target} {link}.service; "
    with spawn(*slice_.child(unit or "shop.service").enter, "sleep", 60):
        private = ("unshare", "--mount", "sh", "-ec", script + 'exec "$@"', "sh")
        result = run(*private, PERFBPF, "--unit", name, "-d", "100ms", check=False)
    assert (f"profiling {unit} " if unit else f"no such unit: '{name}'") in result.stderr
