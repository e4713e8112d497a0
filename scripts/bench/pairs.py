"""Paired runs, with a tool and without it, and the ratios that they support."""

import random
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from math import sqrt
from statistics import median, quantiles

from attach import Run, measure_attached
from processes import Unavailable
from scenarios import Machine, Metric, Settings, Subject
from table import Result, Table
from tools import Program, Tool

RESAMPLES = 2000
# With fewer, even the whole range of the ratios misses their true median over 5% of the time.
FEWEST_FOR_INTERVAL = 6
# Probes can go on trapping for a moment after their owner has exited.
DETACH_S = 0.15
BARE_LENGTH = 0.5  # of a window without any tool: a pair has two


@dataclass(frozen=True)
class Pair:
    base: Run
    attached: Run


Pairs = dict[Tool, list[Pair]]
# Each title has the function that makes a cell of a tool's runs.
Columns = dict[str, Callable[[list[Run]], str]]


def between(before: Run, after: Run) -> Run:
    return replace(before, values=tuple(sqrt(a * b) for a, b in zip(before.values, after.values)))


def run_rounds(
    tools: list[Tool], subject: Subject, machine: Machine, seconds: float, rounds: int
) -> tuple[Pairs, dict[Tool, Unavailable]]:
    """A tool's window is held against those just before and after it, which cancels any drift."""
    pairs: Pairs = {tool: [] for tool in tools}
    failures = {}
    last_base: dict[tuple[Program, ...], Run] = {}  # only while it is the latest window

    def run(programs: tuple[Program, ...], length: float) -> Run:
        last_base.clear()
        measured = measure_attached(programs, subject, machine, seconds * length)
        time.sleep(DETACH_S if programs else 0)
        return measured

    def run_pair(tool: Tool) -> Pair:
        base_length = 1 if tool.base else BARE_LENGTH
        before = last_base.get(tool.base) or run(tool.base, base_length)
        attached = run(tool.programs, 1)
        after = last_base[tool.base] = run(tool.base, base_length)
        return Pair(between(before, after), attached)

    for number in range(rounds):
        first = number % len(tools)
        for tool in tools[first:] + tools[:first]:
            try:
                if tool in pairs:
                    pairs[tool].append(run_pair(tool))
            except Unavailable as reason:
                failures[tool] = reason
                del pairs[tool]
    return pairs, failures


def median_cell(ratios: list[float], decimals: int) -> str:
    """The median ratio, and its 95% confidence interval by the percentile bootstrap."""
    if len(ratios) < FEWEST_FOR_INTERVAL:
        return f"{median(ratios):.3f}×"
    generator = random.Random(0)
    medians = [median(generator.choices(ratios, k=len(ratios))) for _ in range(RESAMPLES)]
    cuts = quantiles(medians, n=40)
    return f"{median(ratios):.3f}× ({cuts[0]:.{decimals}f} to {cuts[-1]:.{decimals}f})"


def ratio_cell(pairs: list[Pair], metric: int) -> str:
    ratios = [pair.attached.values[metric] / pair.base.values[metric] for pair in pairs]
    return median_cell(ratios, decimals=3)


def values_cell(pairs: list[Pair], metric: int) -> str:
    without = median(pair.base.values[metric] for pair in pairs)
    with_tool = median(pair.attached.values[metric] for pair in pairs)
    return " → ".join(f"{each:,.{0 if each >= 100 else 1}f}" for each in (without, with_tool))


def cells_of(columns: Columns, tool: Tool, pairs: list[Pair]) -> list[str]:
    runs = [pair.attached for pair in pairs]
    return [cell(runs) if tool.programs else "" for cell in columns.values()]


@dataclass(frozen=True)
class Comparison:
    load: Callable[[Machine], AbstractContextManager[Subject]]
    metrics: tuple[Metric, ...]
    tools: tuple[Tool, ...]
    columns: Columns  # after those of the metrics
    rounds: int = 8
    run_length: float = 1  # as a multiple of --seconds
    second_table: Columns | None = None
    headline: Callable[[Pairs], str] | None = None

    def chosen(self, names: list[str] | None) -> list[Tool]:
        return [tool for tool in self.tools if names is None or tool.name in names]

    def cost_table(self, pairs: Pairs) -> Table:
        titles = [
            title for each in self.metrics for title in (each.name, f"{each.unit}, without → with")
        ]
        table = Table(["tool", *titles, *self.columns])
        for tool, own in pairs.items():
            metrics = range(len(self.metrics))
            cells = [cell(own, metric) for metric in metrics for cell in (ratio_cell, values_cell)]
            table.add(tool.title, *cells, *cells_of(self.columns, tool, own))
        return table

    def run(self, machine: Machine, settings: Settings) -> Result:
        tools = self.chosen(settings.tools)
        if settings.against:
            tools = [row for tool in tools for row in tool.beside(settings.against)]
        seconds, rounds = settings.seconds * self.run_length, settings.rounds or self.rounds
        with self.load(machine) as subject:
            pairs, failures = run_rounds(tools, subject, machine, seconds, rounds)

        tables = [self.cost_table(pairs)]
        for tool, reason in failures.items():
            tables[0].add_unavailable(tool.title, reason)
        if self.second_table:
            tables.append(Table(["tool", *self.second_table]))
            for tool, own in pairs.items():
                if tool.programs:
                    tables[1].add(tool.title, *cells_of(self.second_table, tool, own))
        headline = self.headline(pairs) if self.headline and set(self.tools) <= set(pairs) else ""
        return Result(f"Each row has {rounds} pairs of {seconds:g} s runs.", tables, headline)
