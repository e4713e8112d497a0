"""A scenario is a function that plants a cause, and the answer that follows from that cause."""

from dataclasses import dataclass
from typing import Callable

ALARMS = ("hung", "deadlock", "stall", "overload", "pool_exhausted", "slow_clients")
SCENARIOS = {}


class BrokenScenario(Exception):
    """The plant did not take effect, so the profile proves nothing."""


@dataclass
class Scenario:
    play: Callable  # takes a Stage, and leaves the ground truth in stage.truth
    health: list  # any of these
    causes: list  # the first finding is any of these; if there are none, it is not judged
    places: list  # patterns that must all be found; {name} is filled in from the truth
    figures: dict  # by path: a value, (least, most), or a function of the truth that gives either
    never: list  # findings that must not fire
    invented: bool  # made up to try the product, and not taken from a failure that was known

    @property
    def name(self):
        return self.play.__name__

    @property
    def is_lookalike(self):
        return not self.causes


def scenario(health, cause="", place=(), figures=None, never="", invented=False):
    """`health`, `cause` and `never` are words with spaces between. `place` is one or several."""

    def register(play):
        places = [place] if isinstance(place, str) else list(place)
        SCENARIOS[play.__name__] = Scenario(
            play, health.split(), cause.split(), places, figures or {}, never.split(), invented
        )
        return play

    return register


def lookalike(health="healthy", never="", **expected):
    """A server that is well, and must raise no alarm."""
    return scenario(health, never=" ".join([*ALARMS, never]), **expected)


def near(name, least, most):
    """Bounds that are these multiples of a figure of the truth."""
    return lambda truth: (truth[name] * least, truth[name] * most)


def confirm(what, value, least, most=float("inf")):
    """Returns a figure of the ground truth, if it shows that the plant took effect."""
    if not least <= value <= most:
        raise BrokenScenario(f"{what}: {value:g}, not {least:g} to {most:g}")
    return value
