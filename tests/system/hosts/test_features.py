"""`perfbpf features`, held to what the machine shows by other means."""

import json
import os
from pathlib import Path

import pytest

from harness.processes import run, wait_until
from harness.profiler import profile_of
from harness.users import LEAST, as_user, loaded_programs

COUNTERS = "cycles instructions cache-references cache-misses l1d-loads l1d-misses".split()
COUNTERS += ["branches", "branch-misses"]


def features(*command):
    report = json.loads(run(*command, "features", "--json").stdout)
    rows = {row["name"]: row for row in report["features"]}
    for row in rows.values():
        explained = [bool(row[key]) for key in ("why", "lost", "fix")]
        assert explained == [not row["works"]] * 3, row
    assert report["can_profile"] == all(row["works"] for row in rows.values() if row["required"])
    held = {row["name"] for row in report["capabilities"] if row["held"]}
    return report, rows, held


def without_mount(folder):
    return ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs none {folder} && exec "$@"', "sh"]


def test_root_is_told_what_a_profile_then_finds(perfbpf):
    report, rows, held = features(perfbpf)
    profile = profile_of("--", "sleep", 0.05)

    assert report["can_profile"] and report["kernel"] == os.uname().release
    assert rows["uprobes"]["works"] and rows["kernel_symbols"]["works"]
    assert {"CAP_BPF", "CAP_PERFMON", "CAP_SYS_ADMIN"} <= held
    for name in COUNTERS:
        counted = profile["counters"][name.replace("-", "_")] is not None
        assert rows[name]["works"] or not counted, name
    kinds = {line.split()[2] for line in Path("/proc/mounts").read_text().splitlines()}
    versions = [name for kind, name in (("cgroup", "v1"), ("cgroup2", "v2")) if kind in kinds]
    assert rows["cgroups"]["detail"] == " and ".join(versions)
    quotas = [*Path("/sys/fs/cgroup").glob("*/cpu.cfs_quota_us")]
    quotas += Path("/sys/fs/cgroup").glob("*/cpu.max")
    assert rows["throttling"]["works"] or not quotas


def test_without_privilege_it_says_what_is_missing(copy):
    report, rows, held = features(*as_user(), copy)

    assert not report["can_profile"] and not held
    assert rows["bpf"]["works"] is False and "CAP_BPF and CAP_PERFMON" in rows["bpf"]["why"]
    assert rows["btf"]["works"]
    assert rows["programs"]["works"] is None and rows["uprobes"]["works"] is None

    text = run(*as_user(), copy, "features").stdout
    assert "perfbpf cannot profile here" in text.splitlines()[0]
    assert all(name in text for name in rows)
    assert all(rows["bpf"][key] in text for key in ("why", "lost", "fix"))


@pytest.mark.parametrize("has, lacks", [("bpf", "CAP_PERFMON"), ("perfmon", "CAP_BPF")])
def test_one_of_the_two_capabilities_is_not_enough(copy, has, lacks):
    _, rows, _ = features(*as_user(has), copy)
    assert rows["bpf"]["why"] == f"perfbpf lacks {lacks}"


def test_two_capabilities_are_enough_and_nothing_stays_loaded(copy):
    report, _, held = features(*as_user(*LEAST), copy)

    assert report["can_profile"] and held == {"CAP_BPF", "CAP_PERFMON"}
    wait_until(lambda: not loaded_programs(), "the programs to be freed")


def test_features_that_are_switched_off(copy):
    without = ("env", "PERFBPF_WITHOUT=socket_tracepoints,uprobe_multi,hardware_counters")
    report, rows, _ = features(*without, *as_user(*LEAST, "sys_admin"), copy)

    assert report["can_profile"] and rows["uprobes"]["works"]
    for name in "socket_tracepoints", "uprobe_multi", *COUNTERS:
        assert rows[name]["works"] is False and "PERFBPF_WITHOUT" in rows[name]["why"]


def test_without_btf(perfbpf):
    report, rows, _ = features(*without_mount("/sys/kernel/btf"), perfbpf)

    assert not report["can_profile"] and rows["bpf"]["works"]
    assert rows["btf"]["works"] is False and "CONFIG_DEBUG_INFO_BTF" in rows["btf"]["fix"]
    assert rows["programs"]["works"] is None


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_require_exits_3_where_nothing_can_be_profiled(copy, form):
    plain = run(*as_user(), copy, "features", *form)
    required = run(*as_user(), copy, "features", "--require", *form, check=False)

    assert (plain.returncode, plain.stderr) == (0, "")
    assert (required.returncode, required.stdout) == (3, plain.stdout)
    (line,) = required.stderr.splitlines()
    assert "lacks CAP_BPF and CAP_PERFMON" in line and "sudo" in line


def test_require_names_the_feature_that_fails_and_not_those_that_rest_on_it(perfbpf):
    result = run(*without_mount("/sys/kernel/btf"), perfbpf, "features", "--require", check=False)

    assert result.returncode == 3
    assert "feature btf fails" in result.stderr and "CONFIG_DEBUG_INFO_BTF" in result.stderr


def test_require_exits_0_without_the_optional_features(perfbpf):
    without = ("env", "PERFBPF_WITHOUT=socket_tracepoints,uprobe_multi,hardware_counters")
    result = run(*without, perfbpf, "features", "--require", check=False)

    assert (result.returncode, result.stderr) == (0, "")
    assert "NO   uprobe_multi" in result.stdout


@pytest.mark.parametrize("words", ["extra", "--format pprof", "--view cpu", "--all", "-- true"])
def test_wrong_usage(perfbpf, words):
    result = run(perfbpf, "features", *words.split(), check=False)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
