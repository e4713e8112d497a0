"""serve --token-file, and the manual's recipe for TLS, with a real nginx and Prometheus."""

import json
import os
import re
import shutil
import signal
import ssl
import subprocess
from contextlib import closing
from http.client import HTTPSConnection

import pytest
import yaml

from harness.on_demand import fetch, serving
from harness.paths import PERFBPF, ROOT
from harness.processes import read_line, run, spawn, wait_until
from harness.servers import HOST, daemon, free_ports

PATHS = ["/metrics", "/%6detrics", "/debug/pprof/profile", "/debug/pprof/heap", "/debug/pprof/"]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def publish(folder, token):
    """As the kubelet updates a Secret's volume: `token` leads through the link `..data`."""
    version = folder / f"..{len(os.listdir(folder))}"
    version.mkdir()
    (version / "token").write_text(token)
    (folder / "..new").symlink_to(version.name)
    (folder / "..new").replace(folder / "..data")


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secret")
    publish(folder, "first\n")
    (folder / "token").symlink_to("..data/token")
    with spawn("sleep", 600) as target:
        with serving("-p", target.pid, "--token-file", folder / "token") as server:
            server.folder = folder
            yield server


def test_every_route_with_data_needs_the_token(guarded):
    publish(guarded.folder, "first\n")
    for path in PATHS:
        for headers in (None, bearer("firs"), bearer("")):
            status, body = fetch(guarded, path, headers)
            assert status == 401 and b"--token-file" in body
    assert fetch(guarded, "/")[0] == 200
    status, body = fetch(guarded, "/metrics", bearer("first"))
    assert status == 200 and b"\nperfbpf_profile_collections_total 0\n" in body


def test_a_rotated_secret_counts_at_once_and_an_empty_one_admits_nobody(guarded):
    publish(guarded.folder, "second")
    assert fetch(guarded, "/metrics", bearer("first"))[0] == 401
    assert fetch(guarded, "/metrics", bearer("second"))[0] == 200
    publish(guarded.folder, "")
    for headers in (None, bearer(""), bearer("second")):
        assert fetch(guarded, "/metrics", headers)[0] == 503
    publish(guarded.folder, "third")
    assert fetch(guarded, "/metrics", bearer("third"))[0] == 200
    assert "token is empty" in read_line(guarded.stderr)
    assert "has a token again" in read_line(guarded.stderr)


def test_serve_does_not_start_without_its_token(tmp_path):
    options = ("-p", os.getpid(), "--listen", ":0", "--token-file", tmp_path / "missing")
    result = run(PERFBPF, "serve", *options, check=False)
    assert result.returncode == 2 and "missing: No such file" in result.stderr


@pytest.mark.parametrize("has_token", [False, True])
def test_another_address_draws_a_warning_unless_there_is_a_token(has_token, tmp_path):
    (tmp_path / "token").write_text("abc")
    options = ["--listen", "0.0.0.0:0", *["--token-file", tmp_path / "token"] * has_token]
    with spawn("sleep", 600) as target:
        with serving("-p", target.pid, *options, command=("unshare", "--net", PERFBPF)) as server:
            os.kill(server.pid, signal.SIGTERM)
            assert (b"Add --token-file" in server.stderr.read()) != has_token


def recipe(language, word, replacements):
    """The block of the manual that has `word` in it, moved to this test's folder and ports."""
    blocks = re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs/monitoring.md").read_text(), re.S
    )
    (text,) = [block for block in blocks if word in block]
    return re.sub("|".join(replacements), lambda old: replacements[old[0]], text)


def test_prometheus_scrapes_through_the_recipe_for_tls(guarded, tmp_path):
    tls, web = free_ports(2)
    here = {"/etc/perfbpf": str(tmp_path), "/etc/prometheus": str(tmp_path), "sudo ": ""}
    here |= {"listen 9478": f"listen {HOST}:{tls}", "9478": str(tls), "9477": str(guarded.port)}
    here |= {"web1": "localhost"}
    publish(guarded.folder, "\ufefffourth\r\n")
    shutil.copy(guarded.folder / "token", tmp_path / "perfbpf.token")
    run("sh", "-c", recipe("sh", "openssl req", here))
    shutil.copy(tmp_path / "cert.pem", tmp_path / "perfbpf.pem")

    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    http = "".join(f"{kind}_temp_path temp;" for kind in kinds) + recipe("nginx", "ssl", here)
    top = "daemon off; master_process off; pid nginx.pid; events {}"
    (tmp_path / "nginx.conf").write_text(f"{top} http {{ access_log off; {http} }}")
    config = yaml.safe_load(recipe("yaml", "tls_config", here))
    (tmp_path / "config.yml").write_text(
        yaml.safe_dump({"global": {"scrape_interval": "500ms"}, **config})
    )
    nginx = (shutil.which("nginx") or "/usr/sbin/nginx", "-p", tmp_path, "-c", "nginx.conf")
    prometheus = ("prometheus", "--config.file=config.yml", "--storage.tsdb.path=data")
    prometheus += (f"--web.listen-address={HOST}:{web}",)
    with daemon(tls, *nginx, "-e", "stderr"):
        with daemon(web, *prometheus, cwd=tmp_path, stderr=subprocess.DEVNULL) as scraper:
            trust = ssl.create_default_context(cafile=tmp_path / "cert.pem")
            for token, status in (("third", 401), ("fourth", 200)):
                with closing(HTTPSConnection("localhost", tls, context=trust)) as client:
                    client.request("GET", "/debug/pprof/profile?seconds=1", headers=bearer(token))
                    assert client.getresponse().status == status

            def scraped():
                status, body = fetch(scraper, "/api/v1/query?query=perfbpf_build_info")
                return status == 200 and json.loads(body)["data"]["result"]

            wait_until(scraped, "a scrape over TLS")
