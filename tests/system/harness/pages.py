"""Pages of --format html: made-up stacks for them, and what they draw."""

import gzip
import json

from .paths import FIRST_FORMAT, PERFBPF
from .processes import run

FRAME = "[...document.querySelectorAll('.frame')].find((e) => e.textContent === arguments[0])"


def first_format():
    return json.loads(gzip.decompress(FIRST_FORMAT.read_bytes()))


def write_page(folder, command, profiles, options=()):
    files = [folder / f"{at}.json" for at in range(len(profiles))]
    for file, profile in zip(files, profiles):
        file.write_text(json.dumps(profile))
    page = folder / "page.html"
    page.write_text(run(PERFBPF, command, *files, *options, "--format", "html").stdout)
    return page


def with_stacks(profile, counts, frames=None):
    """Replaces the CPU samples. A stack is a tuple of names, the outermost first.

    `frames` has further members of some frames, by name.
    """
    all_frames, stacks, samples = profile["frames"], profile["stacks"], []
    for names, count in counts.items():
        indexes = [len(all_frames) + at for at in range(len(names))]
        for name in reversed(names):
            members = (frames or {}).get(name, {})
            all_frames.append({"function": name, "module": "/bin/app", **members})
        samples.append({"pid": 0, "tid": 0, "stack": len(stacks), "count": count})
        stacks.append({"frames": indexes, "end": "whole"})
    profile["cpu_profile"]["samples"] = samples
    return profile


def frame(page, name):
    """The outermost of that name that is drawn, or None."""
    return page.run(f"return {FRAME}", name)


def click_frame(page, name):
    """WebDriver would scroll it only to the screen's edge, where the readout lies over it."""
    page.run(f"{FRAME}.scrollIntoView({{block: 'center'}})", name)
    frame(page, name).click()


def width_of(page, name):
    """As a share of the graph's; 0 if it is not drawn."""
    script = f"""const frame = {FRAME};
        return frame ? frame.getBoundingClientRect().width / frame.parentNode.clientWidth : 0"""
    return page.run(script, name)
