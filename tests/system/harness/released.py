"""Reads the released interface from tests/fixtures/interface, and holds JSON to it.

A line of profile.txt or reports.txt says one thing of a path, where [] is a list's member and * is
any key:

    PATH TYPE|TYPE           its types, as in a JSON schema
    PATH TYPE = VALUE...     and the only values that it may have
    PATH @SHAPE              it has what the lines that start with SHAPE say
    PATH @SHAPE sparse       the same, but keys whose value is 0 are left out
    PATH has VALUE...        values or keys that the tests' own documents must show there
"""

import re
import shlex
from collections import defaultdict
from dataclasses import dataclass, field

from .paths import ROOT

FOLDER = ROOT / "tests/fixtures/interface"
JSON_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
}


def rows(name):
    """The words of each line."""
    lines = (FOLDER / name).read_text().splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


@dataclass
class Option:
    spellings: list
    accepted: list
    refused: list


def options():
    """By command."""
    found = defaultdict(list)
    for words in rows("options.txt"):
        if words[0].startswith("["):
            commands = [word.strip("[]") for word in words]
            continue
        spellings = [word for word in words if word[0] == "-"]
        accepted = [word for word in words if word[0] not in "-!"]
        refused = [word[1:] for word in words if word[0] == "!"]
        for command in commands:
            found[command].append(Option(spellings, accepted, refused))
    return found


@dataclass
class Shape:
    types: set = field(default_factory=set)
    only: list = field(default_factory=list)
    has: list = field(default_factory=list)
    members: dict = field(default_factory=dict)  # by key, "*" or "[]"
    sparse: bool = False


def shapes():
    """By the first word of their paths."""
    named = defaultdict(Shape)
    for path, kind, *values in rows("profile.txt") + rows("reports.txt"):
        name, *steps = re.findall(r"\[\]|[^.[]+", path)
        shape = named[name]
        for step in steps:
            shape.types = shape.types or {"array" if step == "[]" else "object"}
            parent, shape = shape, shape.members.setdefault(step, Shape())
        if values == ["sparse"]:
            parent.members[step] = Shape({"object"}, members=named[kind[1:]].members, sparse=True)
        elif kind.startswith("@"):
            parent.members[step] = named[kind[1:]]
        elif kind == "has":
            shape.has += values
        else:
            shape.types, shape.only = set(kind.split("|")), values[1:]
    return dict(named)


def breaks_in_documents(shape, values, path, whole=False):
    """What is amiss with `values`, all that were found at `path`. A `whole` set shows every key."""
    found = {JSON_TYPES[type(value)] for value in values}
    allowed = shape.types | ({"integer"} if "number" in shape.types else set())
    if found - allowed:
        yield f"{path} is {sorted(found - allowed)}, and was {sorted(shape.types)}"
        return
    values = [value for value in values if value is not None]
    if whole and not values and shape.members:
        yield f"{path} has nothing in it"
    if shape.only and (new := set(values) - set(shape.only)):
        yield f"{path} has the new values {sorted(new)}"
    if shape.has:
        shown = set().union(*values) if "object" in found else set(values)
        if gone := set(shape.has) - shown:
            yield f"{path} has lost {sorted(gone)}"
    for key, member in shape.members.items():
        if key in ("[]", "*"):
            inner = [item for value in values for item in (value.values() if key == "*" else value)]
        elif shape.sparse or all(key in value for value in values):
            inner = [value[key] for value in values if key in value]
        else:
            yield f"{path}.{key} is gone"
            continue
        yield from breaks_in_documents(member, inner, _joined(path, key), whole)


def breaks_in_schema(shape, node, schema, path):
    """A schema lists a key's values in its description, and may rule out a null."""
    while "$ref" in node:
        node = schema["$defs"][node["$ref"].rpartition("/")[2]]
    types = JSON_TYPES[type(node["const"])] if "const" in node else node["type"]
    types = {types} if isinstance(types, str) else set(types)
    if types not in (shape.types, shape.types - {"null"}):
        yield f"{path} is {sorted(types)}, and was {sorted(shape.types)}"
    listed = node.get("enum") or re.findall(r"\w+", node.get("description", ""))
    if "the reason of a wait" in node.get("description", ""):
        listed += re.findall(r"\w+", schema["$defs"]["wait"]["properties"]["reason"]["description"])
    if gone := set(shape.only) - set(listed):
        yield f"{path} has lost {sorted(gone)}"
    inner = {"[]": node.get("items"), "*": node.get("additionalProperties")}
    inner |= node.get("properties", {})
    for key, member in shape.members.items():
        if inner.get(key):
            yield from breaks_in_schema(member, inner[key], schema, _joined(path, key))
        else:
            yield f"{_joined(path, key)} is gone"


def example(shape):
    """A document with every key and no null. Each list has one member, so 0 is a valid index."""
    if "array" in shape.types:
        return [example(shape.members["[]"])]
    if "object" in shape.types:
        members = shape.members.items()
        return {name: example(member) for key, member in members for name in _names(key, shape)}
    if "string" in shape.types:
        return (shape.only or ["text"])[0]
    return {"boolean": True, "integer": 0, "number": 0.5}[min(shape.types - {"null"})]


def _names(key, shape):
    return shape.has or ["name"] if key == "*" else [key]


def _joined(path, key):
    return path + key if key == "[]" else f"{path}.{key}"
