"""Where perf events are refused, or sysfs misleads about the CPUs.

A file that is bound over the kernel's gives the level of perf_event_paranoid or the list of CPUs.
A seccomp filter stands in for a distribution's patch; tests/kernels has Debian's real one.
"""

import ctypes
import errno
import json
import os

import pytest

from harness.paths import workload
from harness.processes import run
from harness.profiler import profile_of
from harness.users import LEAST, as_user

PARANOID = "/proc/sys/kernel/perf_event_paranoid"
SET_LEVEL = "set kernel.perf_event_paranoid to 2"
NO_COUNTER = "this machine exposes no such hardware counter"


@pytest.fixture
def reading(public_dir):
    """The start of a command line, under which `path` holds `text`."""

    def words(path, text):
        file = public_dir / os.path.basename(path)
        file.write_text(f"{text}\n")
        file.chmod(0o644)
        return ["unshare", "--mount", "sh", "-c", f'mount --bind {file} {path} && exec "$@"', "sh"]

    return words


def refusing_perf_events(code):
    """For preexec_fn."""
    allow, fail_with = 0x7FFF0000, 0x00050000
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p

    def install():
        rules = ctypes.c_void_p(seccomp.seccomp_init(allow))
        number = seccomp.seccomp_syscall_resolve_name(b"perf_event_open")
        assert seccomp.seccomp_rule_add(rules, fail_with | code, number, 0) == 0
        assert seccomp.seccomp_load(rules) == 0

    return install


def features(*command, **options):
    report = json.loads(run(*command, "features", "--json", **options).stdout)
    return {row["name"]: row for row in report["features"]}


def refusal(*command, **options):
    result = run(*command, "--", "true", check=False, **options)
    assert result.returncode == 3, result.stderr
    (line,) = result.stderr.splitlines()
    return line


@pytest.mark.parametrize(
    "level, code, capabilities, why, fix",
    [
        (3, errno.EACCES, LEAST, "does not honour CAP_PERFMON", SET_LEVEL),
        (4, errno.EACCES, LEAST, "does not honour CAP_PERFMON", SET_LEVEL),
        (4, errno.EACCES, (*LEAST, "sys_admin"), "security module", "allow that syscall"),
        (2, errno.EACCES, LEAST, "security module", "allow that syscall"),
        (4, errno.EPERM, LEAST, "seccomp", "allow that syscall"),
        (4, errno.ENOSYS, LEAST, "no perf_event_open", "CONFIG_PERF_EVENTS"),
    ],
    ids=["debian", "ubuntu", "admin", "security_module", "seccomp", "no_syscall"],
)
def test_every_refusal_names_its_own_cause(copy, reading, level, code, capabilities, why, fix):
    command = [*reading(PARANOID, level), *as_user(*capabilities), copy]
    refusing = {"preexec_fn": refusing_perf_events(code)}
    rows = features(*command, **refusing)

    for name in "sampling", "perf_buffers", "cycles":
        assert why in rows[name]["why"] and fix in rows[name]["fix"], rows[name]
    for options in (), ("--event", "cycles"):
        line = refusal(*command, *options, **refusing)
        assert why in line and fix.lower() in line.lower()
        assert ("paranoid" in line) == (fix == SET_LEVEL)


def test_a_user_without_capabilities_hears_of_the_level_at_once(copy, reading):
    command = [*reading(PARANOID, 4), *as_user(), copy]
    refusing = {"preexec_fn": refusing_perf_events(errno.EACCES)}
    rows = features(*command, **refusing)

    for advice in rows["bpf"]["fix"], rows["cycles"]["fix"], refusal(*command, **refusing):
        assert "CAP_PERFMON" in advice and SET_LEVEL in advice


def test_a_level_that_lets_perfbpf_in_is_not_blamed_for_a_missing_counter(copy, reading):
    rows = features(*reading(PARANOID, 4), "env", "PERFBPF_STAND_INS=1", *as_user(*LEAST), copy)

    assert rows["sampling"]["works"] and rows["branches"]["why"] == NO_COUNTER
    assert "virtual PMU" in rows["branches"]["fix"]


@pytest.mark.parametrize("name, listed", [("possible", "0-1023"), ("online", "{other}")])
def test_every_cpu_that_runs_is_sampled_whatever_sysfs_lists(reading, monkeypatch, name, listed):
    """CPUs that the kernel has never heard of; a list that lxcfs has made up."""
    cpu = max(os.sched_getaffinity(0))
    under = reading(f"/sys/devices/system/cpu/{name}", listed.format(other=0 if cpu else 1))
    monkeypatch.setenv("PERFBPF_STAND_INS", "1")
    target = ("taskset", "-c", cpu, workload("counted"), "faults", 50_000)
    profile = profile_of("--event", "page-faults", "--heap", "off", "--", *target, under=under)

    assert profile["counters"]["cache_references"] == pytest.approx(50_000, rel=0.15)
    assert profile["cpu_profile"]["functions"][0]["function"] == "touch_pages"
