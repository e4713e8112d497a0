"""The guests, and playing scenes in one."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness.paths import PERFBPF, ROOT, workload
from harness.profiler import parse_profile

HERE = Path(__file__).parent
ARM64_BUILD = Path(os.environ.get("PERFBPF_ARM64", PERFBPF.parent / "arm64"))
BOOT_LIMIT_S = 900


@dataclass(frozen=True)
class Guest:
    kernel: str
    architecture: str = "amd64"

    def __str__(self):
        return f"{self.kernel}-{self.architecture}"


# 6.1 has neither socket tracepoints nor uprobe_multi links, so it takes other paths than 6.12.
X86 = [Guest("6.1"), Guest("6.12")]
ARM64 = [Guest("6.12", "arm64")]
SUPPORTED = X86 + ARM64
TOO_OLD = [Guest("5.10")]


def _listed(heading, scripts):
    lines = re.findall(rf"^# {heading}:(.*)", "".join(scripts), re.MULTILINE)
    return sorted(set(" ".join(lines).split()))


def _programs(guest, scripts):
    workloads = _listed("workloads", scripts)
    if guest.architecture == "arm64":
        built = [ARM64_BUILD / "perfbpf", *(ARM64_BUILD / "workloads" / name for name in workloads)]
    else:
        built = [PERFBPF, *map(workload, workloads)]
    return built + _listed("programs", scripts)


def _writing(path, text):
    return f"cat >{path} <<'END OF FILE'\n{text}\nEND OF FILE\n"


def boot(guest, scenes, folder):
    """Returns `folder`, which now holds a folder for each scene."""
    scripts = {name: (HERE / f"scenes/{name}.sh").read_text() for name in sorted(scenes)}
    commands = _writing("/helpers.sh", (HERE / "helpers.sh").read_text()) + ". /helpers.sh\n"
    for name, script in scripts.items():
        commands += _writing(f"/{name}.sh", script) + f"play {name}\n"
    options = ["-a", guest.architecture, "-o", folder, "-t", str(BOOT_LIMIT_S)]
    if "static" in scripts:
        static = folder / "perfbpf-static"  # a guest's programs share one folder
        static.symlink_to(ARM64_BUILD.resolve() / "static/perfbpf")
        options += ["-p", static]
    options += [word for path in _programs(guest, scripts.values()) for word in ("-p", path)]
    options += [word for path in _listed("folders", scripts.values()) for word in ("-d", path)]
    command = [ROOT / "scripts/guest", *options, guest.kernel, commands]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stderr
    return folder


class Played:
    """The files of a scene that ran to its end."""

    def __init__(self, folder):
        self.folder = folder
        print(folder, self.text("log"), sep="\n")  # pytest shows it when the test fails
        assert self.number("status") == 0, "the scene failed"

    def text(self, name):
        return (self.folder / name).read_text(errors="replace")

    def number(self, name):
        return int(self.text(name))

    def figures(self, name):
        """Of a file whose lines are "NAME NUMBER", as those of cpu.stat are."""
        return {key: float(value) for key, value in map(str.split, self.text(name).splitlines())}

    def profile(self, name="profile"):
        return parse_profile(self.text(f"{name}.json"))
