"""The least of each server's protocol that a client needs."""

import socket
import struct
from contextlib import suppress


class Connection:
    """`ask` sends a request and returns its reply. An error from the server is an exception."""

    def __init__(self, address, timeout_s=None):
        self.address = address
        self.socket = socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
        self.socket.settimeout(timeout_s)
        self.input = self.socket.makefile("rb")
        if self.socket.family == socket.AF_INET:
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def open(self):
        self.socket.connect(self.address)
        self.greet()
        return self

    def greet(self):
        pass

    def interrupt(self):
        """Ends any call in which another thread waits."""
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.input.close()
        self.socket.close()

    @property
    def port(self):
        return self.socket.getsockname()[1]

    def send(self, request):
        self.socket.sendall(self.encode(request))

    def ask(self, request):
        self.send(request)
        return self.receive()

    def read(self, size):
        data = self.input.read(size)
        if len(data) < size:
            raise ConnectionError("the server closed the connection")
        return data

    def line(self):
        line = self.input.readline()
        if not line:
            raise ConnectionError("the server closed the connection")
        return line.decode().rstrip()


class Http(Connection):
    """A request is a path."""

    def encode(self, path):
        return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()

    def receive(self):
        status = self.line()
        headers = dict(line.lower().split(": ", 1) for line in iter(self.line, ""))
        if status.split()[1] != "200":
            raise ConnectionError(status)
        if "content-length" in headers:
            return self.read(int(headers["content-length"]))
        body = b""
        while size := int(self.line(), 16):
            body += self.read(size + 2)[:-2]
        self.line()
        return body


class HalfClosingHttp(Http):
    """Shuts down its sending side after the request, as `nc -N` does."""

    def send(self, path):
        super().send(path)
        self.socket.shutdown(socket.SHUT_WR)


class Redis(Connection):
    """A request is a string of words, or a list of them."""

    def encode(self, request):
        words = request.split() if isinstance(request, str) else request
        return "".join([f"*{len(words)}\r\n", *(f"${len(w)}\r\n{w}\r\n" for w in words)]).encode()

    def receive(self):
        line = self.line()
        kind, rest = line[0], line[1:]
        if kind == "-":
            raise ConnectionError(rest)
        if kind == "*":
            return [self.receive() for _ in range(int(rest))]
        if kind == "$" and rest != "-1":
            return self.read(int(rest) + 2)[:-2].decode()
        return rest

    def info(self, name):
        """One number from INFO."""
        rows = dict(row.split(":", 1) for row in self.ask("INFO").splitlines() if ":" in row)
        return float(rows[name])


class Memcached(Connection):
    def encode(self, request):
        return f"{request}\r\n".encode()

    def receive(self):
        return list(iter(self.line, "END"))

    def stat(self, name):
        return float(dict(row.split()[1:3] for row in self.ask("stats"))[name])


class Postgres(Connection):
    """A reply is the first column of each row."""

    def greet(self):
        body = struct.pack("!I", 3 << 16) + b"user\0postgres\0\0"
        self.socket.sendall(struct.pack("!I", len(body) + 4) + body)
        self.receive()

    def encode(self, query):
        return b"Q" + struct.pack("!I", len(query) + 5) + query.encode() + b"\0"

    def receive(self):
        rows = []
        while True:
            kind, size = struct.unpack("!cI", self.read(5))
            body = self.read(size - 4)
            if kind == b"E":
                raise ConnectionError(body)
            if kind == b"D":
                rows.append(body[6:].decode())
            if kind == b"Z":
                return rows


class Mariadb(Connection):
    """A reply is each row's one short column."""

    def greet(self):
        self.packet()
        with_database, protocol_41, secure = 0x8, 0x200, 0x8000
        login = struct.pack("<IIB23x", with_database | protocol_41 | secure, 1 << 24, 33)
        self.socket.sendall(self.framed(login + b"root\0\0test\0", sequence=1))
        self.packet()

    def framed(self, body, sequence=0):
        return struct.pack("<I", len(body) | sequence << 24) + body

    def packet(self):
        body = self.read(int.from_bytes(self.read(4)[:3], "little"))
        if body[0] == 0xFF:
            raise ConnectionError(body[3:])
        return body

    def packets(self):
        while (body := self.packet())[0] != 0xFE:
            yield body

    def encode(self, query):
        return self.framed(b"\x03" + query.encode())

    def receive(self):
        if self.packet()[0] == 0:
            return []
        list(self.packets())  # the columns
        return [row[1:].decode() for row in self.packets()]


class Mqtt(Connection):
    """A request is a short message for the one topic, at QoS 0. It has no reply."""

    TOPIC = b"\0\x05drill"

    def framed(self, kind, body):
        return bytes([kind, len(body)]) + body

    def greet(self):
        self.socket.sendall(self.framed(0x10, b"\0\x04MQTT\x04\x02\0\0\0\0"))
        self.receive()

    def subscribe(self):
        self.socket.sendall(self.framed(0x82, b"\0\x01" + self.TOPIC + b"\0"))
        self.receive()

    def encode(self, message):
        return self.framed(0x30, self.TOPIC + message.encode())

    def receive(self):
        return self.read(self.read(2)[1])


class AcknowledgedMqtt(Mqtt):
    """At QoS 1, where the broker acknowledges each message."""

    def encode(self, message):
        return self.framed(0x32, self.TOPIC + b"\0\x01" + message.encode())
