"""The instructions that a tool adds, in a guest whose clock counts them. That has no noise."""

import subprocess

from loads import OK, SET
from processes import Unavailable
from scenarios import ROOT, Machine, Settings
from table import Result, Table
from tools import EMPTY_HOOKS

KERNEL = "6.12"
NS_PER_INSTRUCTION = 2  # as scripts/guest sets it
LIMIT_S = 900
TOOLS = {
    "nothing (the noise floor)": "",
    "empty programs on the same tracepoints": EMPTY_HOOKS.command.removeprefix("{programs}/"),
    "`perfbpf`": "perfbpf -p $server -d 0 --json",
    "`perfbpf serve`": "perfbpf serve -p $server --listen 127.0.0.1:0",
}
# The guest has one CPU. As a batch job, Redis lets its client send on all connections first.
LOADS = {
    "saturated Redis": "redis_under 50",
    "Redis, 1 connection": "redis_under 1",
    "two threads and a pipe": "contender counts pipe 0 & sleep 0.1;"
    " read -r server </proc/$!/task/$!/children",
}
SCRIPT = r"""
redis_under() {{
    /bin/chrt -b 0 redis-server --save '' >/dev/null & server=$!
    sleep 0.3
    spinner counts 6379 "$1" keep '' {request} {ending} 2>/dev/null & client=$!
}}
turns() {{ od -An -v -tu8 counts | awk '{{ n += $1 + $2 }} END {{ print n }}'; }}
cpu_ns() {{ awk '{{ n += $1 }} END {{ printf "%.0f", n }}' /proc/$server/task/*/schedstat; }}
signal() {{ kill -"$1" ${{client:-$server}}; }}
measure() {{
    : >log
    [ $# = 0 ] || {{ "$@" >/dev/null 2>log & tool=$!; until [ -s log ]; do sleep 0.01; done; }}
    before="$(cpu_ns) $(turns)"
    signal CONT; sleep {seconds}; signal STOP; sleep 0.01
    echo "$before $(cpu_ns) $(turns)"
    [ $# = 0 ] || {{ kill -KILL $tool; wait $tool; sleep 0.3; }}
}}
"""


def measure_instructions(machine: Machine, settings: Settings) -> Result:
    script = SCRIPT.format(request=SET.hex(), ending=OK.hex(), seconds=settings.seconds)
    for load in LOADS.values():
        script += f"client=; {load}; sleep 0.2; signal STOP\n"
        script += "".join(f"measure {tool}\n" for tool in ("", *TOOLS.values()))
        script += "kill -KILL $server $client\n"
    built = [
        machine.build / "scripts/bench" / name for name in ("empty_hooks", "spinner", "contender")
    ]
    programs = [machine.build / "perfbpf", *built, "redis-server", "chrt"]
    options = [word for program in programs for word in ("-p", str(program))]
    guest = [str(ROOT / "scripts/guest"), *options, "-t", str(LIMIT_S), KERNEL, script]
    result = subprocess.run(guest, capture_output=True, text=True)
    readings = [list(map(int, line.split())) for line in result.stdout.splitlines()]
    if len(readings) != len(LOADS) * (len(TOOLS) + 1):
        raise Unavailable(f"the guest failed: {result.stderr.strip()[-200:]}")

    counts = iter(
        (end - start) / NS_PER_INSTRUCTION / (last - first) for start, first, end, last in readings
    )
    table = Table(["load", "instructions", *TOOLS])
    for title in LOADS:
        bare, *others = (next(counts) for _ in range(len(TOOLS) + 1))
        table.add(title, f"{bare:,.0f}", *(f"{n - bare:+,.0f} ({n / bare:.3f}×)" for n in others))
    runs = f"Each is one window of {settings.seconds:g} s by the clock of a Linux {KERNEL} guest."
    return Result(runs, [table])
