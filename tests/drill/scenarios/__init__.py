"""Importing a module registers its scenarios."""

from ..scenario import SCENARIOS
from . import hangs, stalls, overloads, waits, lookalikes, counts, runtimes

__all__ = ["SCENARIOS", "hangs", "stalls", "overloads", "waits", "lookalikes", "counts", "runtimes"]
