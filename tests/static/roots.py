"""Folders that serve as the root of a command, and what `make deb` has built."""

from dataclasses import dataclass
from pathlib import Path

from harness.paths import PERFBPF

STATIC = PERFBPF.parent / "static/perfbpf"
NOTICES = STATIC.parent / "NOTICES"
KERNEL_FOLDERS = ("proc", "sys")


@dataclass
class Root:
    folder: Path

    def command(self, *words, mounts=KERNEL_FOLDERS):
        """The mounts are in a namespace of the command's own, and end with it."""
        binds = "".join(f'mount --mkdir --rbind /{name} "$0/{name}"; ' for name in mounts)
        script = f'{binds} exec chroot "$0" "$@"'
        return ["unshare", "--mount", "sh", "-ec", script, self.folder, *words]

    def perfbpf(self, *arguments, mounts=KERNEL_FOLDERS):
        return self.command("/perfbpf", *arguments, mounts=mounts)
