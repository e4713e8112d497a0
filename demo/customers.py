"""Usage: customers.py PORT SECONDS. Visits the shop on loopback, with pauses between the pages."""

import http.client
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

CUSTOMERS = 8
PAUSE_S = 0.04


def browse(port: int, until: float) -> None:
    while time.monotonic() < until:
        time.sleep(random.expovariate(1 / PAUSE_S))
        pages = [f"/items/{random.randint(1, 1000)}", "/search?q=7", "/orders"]
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", random.choices(pages, weights=[6, 2, 2])[0])
        connection.getresponse().read()
        connection.close()


def main() -> None:
    port, until = int(sys.argv[1]), time.monotonic() + float(sys.argv[2])
    with ThreadPoolExecutor(CUSTOMERS) as pool:
        list(pool.map(browse, [port] * CUSTOMERS, [until] * CUSTOMERS))


if __name__ == "__main__":
    main()
