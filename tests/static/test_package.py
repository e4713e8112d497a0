"""The Debian package, and the licence notices that go with the static program."""

import json
import re
import shutil

import pytest

from harness import servers
from harness.loads import redis_benchmark
from harness.paths import PERFBPF, ROOT, files_in
from harness.processes import run
from harness.users import profiling_by
from roots import NOTICES, Root


@pytest.fixture(scope="module")
def package():
    version = run(PERFBPF, "--version").stdout.split()[1]
    (path,) = PERFBPF.parent.glob(f"perfbpf_{version}_*.deb")
    return path


def field(package, name):
    return run("dpkg-deb", "--field", package, name).stdout.strip()


@pytest.mark.parametrize("suite, release", [("bookworm", "12"), ("trixie", "13")])
def test_it_installs_and_profiles_in_a_bare_debian(package, suite, release, tmp_path):
    root = Root(tmp_path)
    run("tar", "-xf", ROOT / f"build/guests/root-{suite}.tar", "-C", root.folder)
    assert (root.folder / "etc/debian_version").read_text().split(".")[0] == release
    shutil.copy(package, root.folder / "tmp")
    run(*root.command("dpkg", "--install", f"/tmp/{package.name}"))
    with servers.redis() as redis, profiling_by(root.command("perfbpf"), redis.pid) as profile:
        redis_benchmark(redis, 1000)
    assert profile["requests"]["count"] == 1002
    shutil.rmtree(root.folder / "usr")  # pytest keeps its folders


def test_the_stripped_program_does_not_report_its_own_want_of_names(package, tmp_path):
    run("dpkg-deb", "--extract", package, tmp_path)
    profile = json.loads(run(tmp_path / "usr/bin/perfbpf", "--json", "--", "sleep", 0.1).stdout)
    assert [note for note in profile["notes"] if str(tmp_path) in note] == []


def test_it_enables_nothing_and_is_removed_whole(package, tmp_path):
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    dpkg = ("dpkg", f"--root={root}", f"--log={root}.log", "--force-script-chrootless")
    run(*dpkg, "--install", package)  # where no other package is
    installed = {name for name in files_in(root) if not name.startswith("var/lib/dpkg/")}
    assert installed >= {
        "usr/lib/systemd/system/perfbpf.service",
        "usr/share/man/man1/perfbpf.1.gz",
        "usr/share/zsh/vendor-completions/_perfbpf",
    }
    assert all(name.startswith("usr/") and ".wants" not in name for name in installed)
    run("md5sum", "--check", root / "var/lib/dpkg/info/perfbpf.md5sums", cwd=root)
    version = run(root / "usr/bin/perfbpf", "--version").stdout
    assert version == f"perfbpf {field(package, 'Version')}\n"
    assert (root / "usr/share/doc/perfbpf/NOTICES").read_bytes() == NOTICES.read_bytes()
    run(*dpkg, "--purge", "perfbpf")
    assert not installed & files_in(root)


@pytest.mark.parametrize(
    "library", ["libc6-dev", "libbpf-dev", "libdw-dev", "libevent-dev", "libseccomp-dev"]
)
def test_a_linked_library_has_its_source_named_and_its_copyright_given(package, library):
    source = run("dpkg-query", "-Wf", "${source:Package} (= ${source:Version})\n", library).stdout
    assert source.splitlines()[0] in field(package, "Built-Using").split(", ")
    with open(f"/usr/share/doc/{library}/copyright", "rb") as copyright:
        assert copyright.read() in NOTICES.read_bytes()


def test_the_notices_hold_the_lgpl_and_name_the_libraries_of_the_html_page():
    text = NOTICES.read_text(errors="replace")
    for version in "2.1", "3":
        assert re.search(rf"GNU LESSER GENERAL PUBLIC LICENSE\s+Version {version},", text)
    libraries = list((ROOT / "user/render/html/vendor").glob("*.js"))
    assert libraries and all(library.name in text for library in libraries)
