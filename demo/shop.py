"""A small shop on PostgreSQL. One of its routes has the classic N+1 query."""

import functools
from typing import Any

import psycopg2  # type: ignore[import]
from flask import Flask

app = Flask(__name__)


@functools.cache
def database() -> Any:
    connection = psycopg2.connect("")  # PGHOST and the like say where
    connection.autocommit = True
    return connection


def query(statement: str, *values: object) -> list[tuple[Any, ...]]:
    with database().cursor() as cursor:
        cursor.execute(statement, values)
        return list(cursor)


@app.get("/items/<int:item>")
def item_page(item: int) -> dict[str, Any]:
    ((name, cents),) = query("SELECT name, cents FROM items WHERE id = %s", item)
    return {"name": name, "cents": cents}


@app.get("/search")
def search() -> dict[str, Any]:
    return {"found": query("SELECT id, name FROM items WHERE name LIKE %s LIMIT 20", "%7%")}


@app.get("/orders")
def order_list() -> dict[str, Any]:
    totals = {}
    for (order,) in query("SELECT id FROM orders ORDER BY id DESC LIMIT 40"):
        totals[order] = query("SELECT sum(cents) FROM lines WHERE order_id = %s", order)
    return {"totals": totals}
