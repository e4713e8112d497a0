"""Requests that pass through splice, MPTCP, io_uring or TLS, and traffic that cannot be decoded."""

import random
import signal
import socket
import ssl
import struct
import subprocess
import sys
import time

import pytest

from harness import configured, servers
from harness.loads import Clients, closed_loop, connect, http_get, receive, round_trip
from harness.paths import PERFBPF
from harness.processes import run, spawn, wait_until
from harness.profiler import await_window, profiling
from harness.routes import counts, endpoints, h2load
from harness.truth import descendants

ANSWERS_EACH_READ = 'while peer.recv(1 << 20): peer.sendall(b"ok\\n")'


def test_a_proxy_that_splices(each_socket_path):
    site = 'location /big { return 200 "' + "x" * 4000 + 'ok\\n"; }'
    splicing = "mode tcp\noption splice-request\noption splice-response"
    with configured.nginx(site) as origin, configured.haproxy(origin, defaults=splicing) as proxy:
        with profiling(proxy.pid, "--syscalls", "exact") as profile:
            with Clients(proxy.address, 2) as clients:
                clients.run_thinking(http_get("/big"), each=1000, think_ms=2)
    assert profile.syscalls["splice"]["count"] >= 2000
    assert profile["requests"]["count"] == pytest.approx(2000, rel=0.01)


MPTCP_SERVER = f"""
import socket
listener = socket.socket(proto=socket.IPPROTO_MPTCP)
listener.bind(("{servers.HOST}", 0))
listener.listen()
print(listener.getsockname()[1], flush=True)
while peer := listener.accept()[0]:
    while peer.recv(999): peer.sendall(b"HTTP/1.1 200 OK\\r\\nContent-Length: 3\\r\\n\\r\\nok\\n")
"""


@pytest.mark.parametrize("client_protocol", [socket.IPPROTO_MPTCP, socket.IPPROTO_TCP])
def test_mptcp_and_its_fallback(client_protocol, each_socket_path):
    with servers.announcing(sys.executable, "-c", MPTCP_SERVER, cpu=None) as server:
        with profiling(server.pid) as profile, socket.socket(proto=client_protocol) as client:
            client.connect(server.address)
            for _ in range(300):
                round_trip(client, http_get("/cart"))
    assert counts(profile) == {"GET /cart": 300}
    assert [port["port"] for port in profile["requests"]["ports"]] == [server.port]


def test_sockets_in_an_io_uring_are_counted_under_a_row_that_says_why(disk_dir):
    with servers.polling(disk_dir / "file", "timer", "ring") as server:
        with profiling(server.pid) as profile:
            closed_loop(server.address, http_get(), each=100)
    assert counts(profile) == {"(bytes out of reach)": 100}
    assert "io_uring" in endpoints(profile)["(bytes out of reach)"]["why"]


def test_io_uring_on_an_older_kernel_is_not_passed_over_in_silence(disk_dir, monkeypatch):
    monkeypatch.setenv("PERFBPF_WITHOUT", "socket_tracepoints")
    with servers.polling(disk_dir / "file", "timer", "ring") as server:
        with profiling(server.pid) as profile:
            closed_loop(server.address, http_get(), each=50)
    assert any("io_uring" in note and "6.3" in note for note in profile["notes"])


def tls_urls(server):
    return [f"https://{servers.HOST}:{server.ports['tls']}{path}" for path in ("/a", "/users/7")]


def test_requests_inside_tls_are_counted_and_the_report_says_how_to_name_them():
    with servers.nginx() as server, profiling(server.pid) as profile:
        h2load(2000, "--h1", "-c", 2, *tls_urls(server))
    assert counts(profile) == {"(inside TLS)": pytest.approx(2000, rel=0.01)}
    assert "--tls" in profile.stdout and "--tls" in profile.view("endpoints")


@pytest.mark.parametrize("version", ["http/1.1", "h2"])
def test_tls_names_them_and_states_its_cost(version):
    with servers.nginx() as server, profiling(server.pid, "--tls") as profile:
        h2load(2000, "--npn-list", version, "-c", 2, *tls_urls(server))
    assert counts(profile).items() >= {"GET /a": 1000, "GET /users/{id}": 1000}.items()
    assert profile["requests"]["count"] == pytest.approx(2000, abs=2)
    assert profile["self_cost"]["target_overhead"] > 0.05


def test_tls_counts_a_pipeline_that_is_decrypted_a_record_at_a_time():
    script = """const read = (name) => require("fs").readFileSync(`${process.argv[1]}/${name}.pem`);
        const server = require("https").createServer({ key: read("key"), cert: read("cert") },
            (_, reply) => reply.end("ok")).listen(0, "127.0.0.1",
            () => console.log(String(server.address().port)));"""
    with servers.nginx() as nginx:
        with servers.announcing("node", "-e", script, nginx.folder, cpu=None) as server:
            with profiling(server.pid, "--tls") as profile:
                h2load(400, "--h1", "-m", 4, f"https://{servers.HOST}:{server.port}/cart")
    assert counts(profile)["GET /cart"] == pytest.approx(400, rel=0.01)


def test_tls_in_python_which_uses_the_ex_functions():
    with servers.nginx() as nginx:
        handler = (
            "import ssl; tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER); "
            f"tls.load_cert_chain('{nginx.folder}/cert.pem', '{nginx.folder}/key.pem'); "
            "inner = tls.wrap_socket(peer, server_side=True); "
            "[inner.sendall(b'HTTP/1.1 500 No\\r\\nContent-Length: 3\\r\\n\\r\\nok\\n') "
            "for _ in iter(lambda: inner.recv(999), b'')]"
        )
        client = ssl._create_unverified_context()
        with servers.scripted(handler) as server:
            with client.wrap_socket(connect(server.address)) as connection:
                with profiling(server.pid, "--tls") as profile:
                    for _ in range(50):
                        round_trip(connection, http_get("/cart"))
    # The first read had begun before the probes were placed.
    assert counts(profile) == {"GET /cart": 49, "(inside TLS)": 1}
    assert endpoints(profile)["GET /cart"]["errors"] == 49


def test_tls_is_refused_where_there_is_no_openssl():
    with servers.known() as server:
        result = run(PERFBPF, "-p", server.pid, "-d", 1, "--tls", check=False)
    assert result.returncode == 2 and "OpenSSL" in result.stderr


def code_of_libssl(pid):
    with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "rb", 0) as memory:
        (line,) = [line for line in maps if "libssl" in line and " r-xp " in line]
        start, end = (int(address, 16) for address in line.split()[0].split("-"))
        memory.seek(start)
        return memory.read(end - start)


def test_a_killed_profiler_leaves_no_probe_in_openssl():
    with servers.nginx() as server:
        worker = descendants(server.pid)[0]
        untouched = code_of_libssl(worker)
        command = [PERFBPF, "-p", server.pid, "-d", 0, "--tls"]
        with spawn(*command, stderr=subprocess.PIPE) as profiler:
            await_window(profiler)
            assert code_of_libssl(worker) != untouched
            h2load(200, "--h1", *tls_urls(server))
            profiler.send_signal(signal.SIGKILL)
        wait_until(lambda: code_of_libssl(worker) == untouched, "the probes' removal")
        h2load(200, "--h1", *tls_urls(server))


def frame(kind, flags, stream, payload=b""):
    return struct.pack(">IBI", len(payload) << 8 | kind, flags, stream) + payload


def test_streams_of_an_older_connection_are_counted_under_a_row_that_says_why():
    get, host = b"\x82\x86", b"\x01\x01a"
    path_to_remember, remembered_path = b"\x44\x05/cart", b"\xbe"
    with servers.nginx() as server, connect((servers.HOST, server.ports["http2"])) as client:
        client.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0))
        round_trip(client, frame(1, 5, 1, get + path_to_remember + host))
        with profiling(server.pid) as profile:
            for stream in range(3, 403, 2):
                round_trip(client, frame(1, 5, stream, get + remembered_path + host))
    (row,) = [row for row in endpoints(profile).values() if row["count"] > 2]
    assert row["kind"] == "unnamed" and "older than the profile" in row["why"]
    assert profile["requests"]["count"] == pytest.approx(200, rel=0.01)


def test_garbage_falls_back_to_round_trips_with_a_caveat():
    generator = random.Random(1)
    with servers.scripted(ANSWERS_EACH_READ) as server, profiling(server.pid) as profile:
        for _ in range(20):
            with connect(server.address) as client:
                for _ in range(10):
                    round_trip(client, b"\xff" + generator.randbytes(generator.randrange(1, 900)))
    assert counts(profile) == {"(not decoded)": 200} and profile["requests"]["count"] == 200
    assert profile["requests"]["unit"] == "round trips"


def test_a_change_of_protocol_midway():
    reply = b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok\n"
    with servers.scripted(f"while peer.recv(9999): peer.sendall({reply})") as server:
        with profiling(server.pid) as profile, connect(server.address) as client:
            for request in [http_get("/cart")] * 100 + [b"\x82\x85 frames"] * 100:
                round_trip(client, request)
    assert counts(profile) == {"GET /cart": 100, "(not decoded)": 100}
    assert "not_decoded" in profile.caveats


def test_split_and_huge_messages():
    with servers.redis() as store, configured.nginx() as server:
        with profiling([server.pid, store.pid]) as profile:
            with connect(server.address) as client:
                for _ in range(20):
                    for piece in (b"GE", b"T /", b" HTTP/1.1\r\nHo"):
                        client.sendall(piece)
                        time.sleep(0.002)
                    round_trip(client, b"st: a\r\n\r\n")
            with connect(store.address) as client:
                value = b"*1\r\n$4\r\nPING\r\n" * 400_000
                command = b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$%d\r\n%b\r\n" % (len(value), value)
                for _ in range(5):
                    client.sendall(command)
                    assert receive(client) == b"+OK\r\n"
    assert counts(profile) == {"GET /": 20, "SET": 5}
