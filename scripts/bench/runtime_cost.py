"""What naming a language's frames costs a server in it, on its cheapest route."""

from dataclasses import replace
from statistics import median

from pairs import median_cell
from processes import Unavailable
from scenarios import Machine, Settings
from shops import SHOPS, shop
from table import Result, Table
from tools import Program, perfbpf
from twins import Crossover, cross_over

ROUNDS = 12
RUN_LENGTH = 3  # as a multiple of --seconds
NAMING = replace(perfbpf(), evidence=r'"named":\s*true')
UNREAD = replace(perfbpf(), command=f"env PERFBPF_WITHOUT=runtimes {perfbpf().command}")


def ratio_cell(crossovers: list[Crossover]) -> str:
    ratios = [each.tool.server_us / each.base.server_us for each in crossovers]
    return median_cell(ratios)


def own_cell(crossovers: list[Crossover]) -> str:
    costs = [(each.base, each.tool) for each in crossovers]
    shares = (median(cost.tool_us / cost.server_us for cost in side) for side in zip(*costs))
    return " → ".join(f"{share:.1%}" for share in shares)


def measure_runtimes(machine: Machine, settings: Settings) -> Result:
    rounds, seconds = settings.rounds or ROUNDS, RUN_LENGTH * settings.seconds

    def compare(tool: Program) -> list[Crossover]:
        return [cross_over((one, other), UNREAD, tool, machine, seconds) for _ in range(rounds)]

    table = Table(["server", "µs a request", "naming", "own CPU, without → with"])
    for name, command in SHOPS.items():
        try:
            with shop(machine, command) as one, shop(machine, command) as other:
                if not table.rows:
                    table.add("nothing (the noise floor)", "", ratio_cell(compare(UNREAD)), "")
                naming = compare(NAMING)
        except Unavailable as reason:
            table.add_unavailable(name, reason)
            continue
        cpu_us = median(each.base.server_us for each in naming)
        table.add(name, f"{cpu_us:,.0f}", ratio_cell(naming), own_cell(naming))
    return Result(f"A ratio has {rounds} crossovers of two {seconds:g} s runs.", [table])
