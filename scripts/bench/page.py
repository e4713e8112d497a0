"""Writes figures into a page, between `<!-- bench NAME -->` and `<!-- /bench -->`."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from processes import Unavailable

END = "<!-- /bench -->\n"


def with_block(page: Path, name: str, block: str) -> str:
    text, start = page.read_text(encoding="utf-8"), f"<!-- bench {name} -->\n"
    before, _, rest = text.partition(start)
    old, end, after = rest.partition(END)
    # With its own end missing, a block would swallow the prose up to the next one's.
    if text.count(start) != 1 or not end or re.search(r"<!-- /?bench", old):
        raise Unavailable(f"{page} must have {start.strip()} once, and then {END.strip()}")
    return f"{before}{start}\n{block}\n\n{END}{after}"


def replace_file(page: Path, text: str) -> None:
    """The benchmark runs as root, so the new file is given the old one's owner."""
    with tempfile.TemporaryDirectory(dir=page.parent, prefix=".bench-") as folder:
        new, status = Path(folder, page.name), page.stat()
        new.write_text(text, encoding="utf-8")
        shutil.copymode(page, new)
        os.chown(new, status.st_uid, status.st_gid)
        new.replace(page)


def write_blocks(name: str, blocks: dict[Path, str]) -> None:
    """No page changes unless each has its markers."""
    texts = {page: with_block(page, name, block) for page, block in blocks.items()}
    for page, text in texts.items():
        replace_file(page, text)
