"""What `serve` itself uses while it follows many processes that do almost nothing."""

import re
import time
from urllib.request import ProxyHandler, build_opener

import processes
from attach import PATIENCE_S, attached
from scenarios import Machine, Settings, workload
from table import Result, Table, memory_cell
from tools import SERVE

PROCESSES = 150
SCRAPES = 2


def measure_serve(machine: Machine, settings: Settings) -> Result:
    period_s = 15 * settings.seconds
    with workload(machine, f"crowd {PROCESSES} 1") as crowd:
        with attached([SERVE], machine, [crowd.pid]) as (serve,):
            pid, (address, *_) = serve.process.pid, re.findall(r"127\.0\.0\.1:\d+", serve.output())
            began_ns, before_ns = time.monotonic_ns(), processes.family_cpu_ns(pid)
            for _ in range(SCRAPES):
                time.sleep(period_s)
                direct = build_opener(ProxyHandler({}))
                with direct.open(f"http://{address}/metrics", timeout=PATIENCE_S) as reply:
                    reply.read()
            cores = (processes.family_cpu_ns(pid) - before_ns) / (time.monotonic_ns() - began_ns)
            map_bytes = processes.bpf_map_bytes(pid)
            memory = memory_cell(serve.finish(), map_bytes)
    table = Table(["load", "own CPU", "peak memory (RSS + maps)"])
    table.add(f"{PROCESSES} idle processes, scraped every {period_s:g} s", f"{cores:.2%}", memory)
    return Result(f"It is one run of {SCRAPES * period_s:g} s.", [table])
