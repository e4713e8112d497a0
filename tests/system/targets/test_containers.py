"""--cgroup, --container and --unit find their target, and profile all of it and nothing else."""

import secrets
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from pytest import approx

from harness import servers
from harness.cgroups import cgroup
from harness.container_redis import PROGRAM, redis_in_container
from harness.containers import pod_container, with_state, write_json
from harness.loads import closed_loop, redis_benchmark
from harness.paths import PERFBPF, workload
from harness.processes import CLIENT_CPU, Batch, batch, neighbours, run, spawn
from harness.profiler import profile_of, profiling
from harness.stacks import FAST, assert_share, samples
from harness.truth import assert_trustworthy, cpu_meter

BRIEF = ["-d", "50ms", "--heap", "off", "--pauses", "off", "--syscalls", "off"]
HIERARCHIES = pytest.mark.parametrize("controller", ["cpu", None], ids=["cpu", "version_2"])


def refusal(*arguments, status=3, under=()):
    result = run(*under, PERFBPF, *arguments, *BRIEF, check=False)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert result.stderr.count("\n") == 1
    return result.stderr


@contextmanager
def occupied(*paths, name=None):
    """A tree with one process at each path. Yields its top, and the PIDs."""
    with cgroup(name=name) as top, ExitStack() as stack:
        pids = []
        for path in paths:
            pids.append(stack.enter_context(batch()).pid)
            top.child(path).add(pids[-1])
        yield top, pids


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with redis_in_container(tmp_path_factory.mktemp("bundle")) as container:
        yield container


def cgroup_path(pid):
    return Path(f"/proc/{pid}/cgroup").read_text().splitlines()[-1].split(":", 2)[2]


@pytest.mark.alone
@pytest.mark.parametrize("by", ["id", "cgroup"])
def test_redis_in_a_container_beside_busy_neighbours(redis, by):
    target = ("--container", redis.id) if by == "id" else ("--cgroup", cgroup_path(redis.pid))
    with servers.known() as other, neighbours(1, CLIENT_CPU):
        with profiling(target, *FAST) as profile, cpu_meter(redis.pid) as kernel:
            closed_loop(other.address, b"compute 10\n", 500)
            redis_benchmark(redis, 20_000, "-c", 50, cpu=CLIENT_CPU)
    assert profile["target"]["kind"] == "cgroup"
    assert profile.pids == {redis.pid}
    assert profile.process(redis.pid)["inner_pid"] == 1
    assert profile["requests"]["count"] == approx(20_000, rel=0.01)
    assert profile["cpu"]["seconds"] == approx(kernel.seconds, rel=0.03)
    assert_trustworthy(profile)
    assert_share(samples(profile), lambda row: row.whole and row.passes("aeMain"))
    modules = {frame["module"] for frame in profile["frames"] if frame["function"] == "aeMain"}
    assert modules == {PROGRAM}


def test_a_container_by_a_prefix_of_its_id(redis):
    profile = profile_of("--container", redis.id[:8], *BRIEF)
    assert profile.pids == {redis.pid}
    assert profile["target"]["name"] == redis.id[:12]


def test_a_container_by_its_docker_name_owns_its_processes(redis):
    state = redis.host / f"var/lib/docker/containers/{redis.id}/config.v2.json"
    write_json(state, {"ID": redis.id, "Name": "/cache", "Config": {"Labels": {}}})
    profile = profile_of("--container", "cache", *BRIEF, under=with_state(redis.host))
    assert profile.pids == {redis.pid}
    assert profile["target"]["name"] == "cache"
    assert [(row["kind"], row["name"]) for row in profile["groups"]] == [("container", "cache")]


def test_a_plain_runc_container_by_its_state_or_by_its_cgroups_name(tmp_path):
    name = f"perfbpf-test-{secrets.token_hex(4)}"
    with redis_in_container(tmp_path, cgroup_name=name, id="plain") as plain:
        by_state = profile_of("--container", "plain", *BRIEF, under=with_state(plain.host))
        by_cgroup = profile_of("--container", name, *BRIEF)
    assert by_state.pids == by_cgroup.pids == {plain.pid}


def test_a_prefix_that_fits_a_container_of_each_layout_lists_them():
    layouts = [
        "docker/{}",
        "system.slice/docker-{}.scope",
        "kubepods/burstable/pod1/{}",
        "kubepods.slice/kubepods-pod2.slice/cri-containerd-{}.scope",
        "kubepods.slice/kubepods-pod3.slice/crio-{}.scope",
        "machine.slice/libpod-{}.scope/container",
        "libpod_parent/libpod-{}",
    ]
    prefix = secrets.token_hex(4)
    ids = [f"{prefix}{index:04x}".ljust(64, "0") for index in range(len(layouts) + 2)]
    paths = [layout.format(id) for layout, id in zip(layouts, ids)]
    with occupied(*paths, f"machine.slice/libpod-conmon-{ids[-2]}.scope") as (top, _):
        top.child(f"docker/{ids[-1]}")  # it has stopped
        several, none = refusal("--container", prefix), refusal("--container", prefix + "x")
    listed = ", ".join(id[:12] for id in ids[: len(layouts)])
    assert f"matches {len(layouts)} containers: {listed}." in several
    assert "no such container" in none and listed in none


def test_a_long_list_of_candidates_is_cut():
    prefix = secrets.token_hex(4)
    with occupied(*(f"{prefix}{index:04x}".ljust(64, "0") for index in range(11))):
        assert " and 3 more. Give more of the id" in refusal("--container", prefix)


def test_pods_and_their_containers_by_name(tmp_path):
    app, sidecar, staging, db = ids = [secrets.token_hex(32) for _ in range(4)]
    for id, name in (app, "app"), (sidecar, "sidecar"):
        pod_container(tmp_path, id, "prod", "web", name)
    facts = {"container.name": "app", "pod.name": "web", "pod.namespace": "staging"}
    write_json(
        tmp_path / f"run/containers/storage/overlay-containers/{staging}/userdata/config.json",
        {"annotations": {f"io.kubernetes.{key}": text for key, text in facts.items()}},
    )
    write_json(
        tmp_path / "var/lib/containers/storage/overlay-containers/containers.json",
        [{"id": db, "names": ["db"]}],
    )
    layouts = ["kubepods/pod1/{}", "kubepods/pod1/{}", "kubepods/pod2/crio-{}", "libpod-{}.scope"]
    under = with_state(tmp_path)
    with occupied(*map(str.format, layouts, ids)) as (_, pids):
        assert "prod/web, staging/web" in refusal("--container", "web", under=under)
        assert "matches 2 containers" in refusal("--container", "web/app", under=under)
        for name, members in ("prod/web", pids[:2]), ("staging/web/app", pids[2:3]):
            assert profile_of("--container", name, *BRIEF, under=under).pids == set(members)
        assert f"{db[:12]} (db)" in refusal("--container", "dbx", under=under)
        groups = profile_of("-p", ",".join(map(str, pids)), *BRIEF, under=under)["groups"]
    assert len({row["name"] for row in groups}) == 4
    assert {(row["namespace"], row["pod"], row["container"]) for row in groups} == {
        ("prod", "web", "app"),
        ("prod", "web", "sidecar"),
        ("staging", "web", "app"),
        ("", "", "db"),
    }


def test_pods_of_k3s_k0s_and_microk8s_have_names(tmp_path):
    states = {"k3s": "run/k3s", "k0s": "run/k0s", "microk8s": "var/snap/microk8s/common/run"}
    ids = [secrets.token_hex(32) for _ in states]
    for id, (pod, state) in zip(ids, states.items()):
        pod_container(tmp_path, id, "prod", pod, "app", state)
    with occupied(*(f"kubepods/pod{id[:4]}/{id}" for id in ids)) as (top, _):
        profile = profile_of("--cgroup", top.folder, *BRIEF, under=with_state(tmp_path))
    assert {row["name"] for row in profile["groups"]} == {f"{pod}/app" for pod in states}


def test_a_unit_is_the_systems_before_it_is_a_users():
    name = f"perfbpf-test-{secrets.token_hex(4)}"
    paths = [
        f"{name}.service/payload",
        f"user@1.service/{name}.service",
        f"user@1.service/{name}-b.service",
        f"user@2.service/{name}-b.service",
    ]
    with occupied(*paths, name=f"{name}.slice") as (top, pids):
        profile = profile_of("--unit", name, *BRIEF)
        several, none = refusal("--unit", f"{name}-b.service"), refusal("--unit", f"{name}-c")
    assert profile.pids == {pids[0]}
    assert profile["target"]["name"] == f"{name}.service"
    assert [(row["kind"], row["name"]) for row in profile["groups"]] == [
        ("unit", f"{name}.service")
    ]
    assert f"{top.path}/{paths[2]}, {top.path}/{paths[3]}" in several
    assert "no such unit" in none and f"{name}-b.service" in none


@HIERARCHIES
def test_members_are_those_below_the_cgroup_while_they_are_there(controller):
    with cgroup(controller) as top, batch() as nested, batch() as comer, batch() as leaver:
        inside, outside = top.child("in"), top.child("inner")
        inside.child("a/b").add(nested.pid)
        inside.add(leaver.pid)
        outside.add(comer.pid)
        with profiling(("--cgroup", inside.folder)) as profile:
            nested.do("spin", 100)
            comer.do("spin", 300)
            leaver.do("spin", 150)
            inside.add(comer.pid)
            outside.add(leaver.pid)
            comer.do("spin", 200)
            leaver.do("spin", 300)
            command = [*inside.child("new").enter, workload("batch"), "spin", 250]
            with spawn(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as late:
                Batch(late).exit()
    assert profile["target"]["cgroup"] == inside.path
    assert {row["pid"]: row["cpu"]["seconds"] for row in profile["processes"]} == approx(
        {nested.pid: 0.1, leaver.pid: 0.15, comer.pid: 0.2, late.pid: 0.25}, abs=0.04
    )


def test_a_brief_process_that_is_born_in_a_new_unit_counts_under_it():
    """As systemd starts a service since version 255: no task ever moves."""
    with cgroup() as top:
        script = 'exec "$0" 3<"$1"'
        command = "sh", "-c", script, workload("batch"), top.child("brief.service").folder
        with spawn(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as manager:
            manager = Batch(manager)
            with profiling(("--cgroup", top.folder)) as profile:
                manager.do("fork_into", 3)
    assert [row["name"] for row in profile["groups"]] == ["brief.service"]


def test_a_path_without_its_mount_point_is_taken_where_it_has_tasks():
    with ExitStack() as stack:
        used = stack.enter_context(cgroup("cpu"))
        if used.is_version_1:
            stack.enter_context(cgroup(name=used.folder.name))
        job = stack.enter_context(batch())
        used.add(job.pid)
        assert profile_of("--cgroup", f"{used.folder.name}/", *BRIEF).pids == {job.pid}


def test_in_a_cgroup_namespace_paths_start_at_its_root():
    with cgroup("cpu") as top, batch() as job:
        root = top.child("namespace")
        root.child("job").add(job.pid)
        root.set_quota(1.5)
        under = [*root.enter, "unshare", "--cgroup"]
        profile = profile_of("--cgroup", "/job", *BRIEF, under=under)
    assert profile.pids == {job.pid}
    assert profile["quota_cores"] == 1.5


def test_a_missing_cgroup_lists_its_neighbours():
    with occupied("web", "db") as (top, _):
        for typed in f"{top.path}/wbe", top.folder / "wbe":
            text = refusal("--cgroup", typed)
            assert "no such cgroup" in text and all(
                f"{top.path}/{n}" in text for n in ("web", "db")
            )


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        (["--cgroup", "/absent", "--unit", "absent"], "two targets"),
        (["--container", "absent", "-p", 2**22], "two targets"),
        (["--unit", "absent", "--no-children"], "does not apply"),
        (["--container", ""], "needs a value"),
    ],
)
def test_wrong_usage(arguments, complaint):
    assert complaint in refusal(*arguments, status=2)
