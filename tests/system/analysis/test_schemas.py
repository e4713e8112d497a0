"""The JSON of diff, curve, check and doctor has exactly the keys that its schema describes."""

import json
import shlex

import jsonschema
import pytest

from harness import released
from harness.paths import PERFBPF, ROOT, SCHEMA
from harness.processes import run
from harness.saved import write_profile

# Together, a command's runs fill every list and every object that can be null.
RUNS = {
    "diff": ["low.json high.json", "fresh.json fresh.json", "mariadb_pool_is_idle.json fresh.json"],
    "curve": ["low.json high.json"],
    "check": [
        "high.json --baseline low.json --budget requests.count>=300 --budget requests.count<1",
        "high.json --budget counters.cycles<1 --budget memory.hours_to_limit>1",
        "mariadb_pool_is_idle.json --baseline high.json",
    ],
    "doctor": ["high.json", "high.json --source-dir .", "fresh.json", "mariadb_pool_is_idle.json"],
}


def schema_of(command):
    return json.loads((ROOT / f"docs/{command}.schema.json").read_text())


def described(node, schema, path=""):
    """Each key's path and node."""
    if "$ref" in node:
        node = schema["$defs"][node["$ref"].rpartition("/")[2]]
    if "items" in node:
        yield from described(node["items"], schema, f"{path}[]")
    assert node.get("required", []) == list(node.get("properties", {})), path
    for key, member in node.get("properties", {}).items():
        yield f"{path}.{key}", member
        yield from described(member, schema, f"{path}.{key}")


def written(value, path=""):
    """Each key's path."""
    if isinstance(value, list):
        for item in value:
            yield from written(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, member in value.items():
            yield f"{path}.{key}"
            yield from written(member, f"{path}.{key}")


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profiles")
    for name in "low", "high", "fresh", "mariadb_pool_is_idle":
        write_profile(folder, name)
    (folder / "server.c").write_text("work();\n" * 1000)

    def printed(command, line):
        result = run(PERFBPF, command, *shlex.split(line), "--json", check=False, cwd=folder)
        return json.loads(result.stdout)

    return {command: [printed(command, line) for line in RUNS[command]] for command in RUNS}


@pytest.mark.parametrize("command", RUNS)
def test_real_output_is_valid(documents, command):
    for document in documents[command]:
        jsonschema.validate(document, schema_of(command), jsonschema.Draft202012Validator)


@pytest.mark.parametrize("command", RUNS)
def test_the_schema_describes_exactly_the_written_keys(documents, command):
    schema = schema_of(command)
    nodes = dict(described(schema, schema))
    assert set(nodes) == {path for document in documents[command] for path in written(document)}
    assert [path for path, node in nodes.items() if not node.get("description")] == []


@pytest.mark.parametrize("command", RUNS)
def test_the_schema_has_the_released_types_and_values(command):
    schema = schema_of(command)
    assert (
        list(released.breaks_in_schema(released.shapes()[command], schema, schema, command)) == []
    )


def test_doctor_has_every_key_of_a_profiles_finding():
    in_profile = json.loads(SCHEMA.read_text())["$defs"]["finding"]["properties"]
    assert set(schema_of("doctor")["$defs"]["finding"]["properties"]) == {*in_profile, "source"}
