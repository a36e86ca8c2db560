"""Clients and peers for the tests of -e requests and -e io. All are on loopback.

    traffic.py peer SECONDS          answers each '?' after that long, and prints its address
    traffic.py timed ADDRESS COUNT PATH...   prints the client's own figures for each path, as JSON
    traffic.py kinds ADDRESS         one request of each awkward kind
"""

import contextlib
import json
import os
import socket
import socketserver
import ssl
import struct
import sys
import threading
import time

SO_TIMESTAMPNS = 35


def connect(address: str) -> socket.socket:
    if ":" not in address:
        client = socket.socket(socket.AF_UNIX)
        client.connect(address)
        return client
    host, port = address.split(":")
    client = socket.create_connection((host, int(port)), source_address=("127.77.66.55", 0))
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
    return client


def request(path: str, method: str = "GET", headers: str = "") -> bytes:
    secrets = "Authorization: Bearer t0ken-of-zebedee\r\nCookie: zebedee=1\r\n"
    return f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{secrets}{headers}\r\n".encode()


class Answers:
    """Reads whole answers, and knows when their last bytes came."""

    def __init__(self, client: socket.socket) -> None:
        self.client, self.held, self.came = client, bytearray(), 0

    # The kernel's stamp leaves out the time for which this process waited for a CPU.
    def fill(self) -> None:
        data, notes, _, _ = self.client.recvmsg(1 << 20, 64)
        if not data:
            raise EOFError
        seconds, nanoseconds = struct.unpack("qq", notes[0][2]) if notes else (0, time.time_ns())
        self.held += data
        self.came = seconds * 10**9 + nanoseconds

    def take(self, size: int) -> bytes:
        while len(self.held) < size:
            self.fill()
        taken = bytes(self.held[:size])
        del self.held[:size]
        return taken

    def until(self, end: bytes) -> bytes:
        while end not in self.held:
            self.fill()
        return self.take(self.held.index(end) + len(end))

    def next(self) -> None:
        head = self.until(b"\r\n\r\n").lower()
        if b"content-length:" in head:
            self.take(int(head.split(b"content-length:")[1].split()[0]))
        while b"chunked" in head and self.take(int(self.until(b"\r\n"), 16) + 2) != b"\r\n":
            pass


def timed(address: str, count: int, paths: list[str]) -> None:
    lengths: dict[str, list[int]] = {}

    def ask(path: str) -> None:
        client = connect(address)
        answers, own, sent = Answers(client), [], request(path)
        for _ in range(count):
            time.sleep(0.001)
            began = time.time_ns()
            client.sendall(sent)
            answers.next()
            own.append(answers.came - began)
        lengths[path] = sorted(own)

    # Its clock starts just before it sends, and it must not lose its CPU in between.
    with contextlib.suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    for path in paths:
        ask(path)
    ranks = {"p50": (count - 1) // 2, "p99": (count * 99 - 1) // 100}
    print(json.dumps([{name: lengths[path][rank] for name, rank in ranks.items()} for path in paths]))


def kinds(address: str) -> None:
    client = connect(address)
    answers = Answers(client)
    body = request("/smuggled")
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    for sent in [
        request("/large"),
        request("/file"),
        request("/stream"),
        request("/fail"),
        request("/plenish"),
        request("/users/zebedee/orders?token=t0ken#zebedee"),
        request("/users/" + "zebedee" * 900 + "/orders"),
        request("/upload", "POST", f"Content-Length: {len(body)}\r\n") + body,
        request("/upload", "POST", "Transfer-Encoding: chunked\r\n") + chunked,
        request("/upload", "POST", f"Content-Length: {len(body) * 50000}\r\n") + body * 50000,
    ]:
        client.sendall(sent)
        answers.next()
    client.sendall(request("/upload", "PUT", "Content-Length: 2\r\nExpect: 100-continue\r\n"))
    answers.next()
    client.sendall(b"ok")
    answers.next()
    client.sendall(request("/sleep") * 3)
    for _ in range(3):
        answers.next()
    for part in [b"DE", b"LETE /cru", request("nch", "")[1:]]:
        time.sleep(0.03)
        client.sendall(part)
    answers.next()
    client.sendall(request("/upgrade"))
    answers.next()
    client.sendall(request("/smuggled"))
    answers.until(b"\r\n\r\n")
    for last in [request("/sleep", "PATCH"), b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"]:
        with connect(address) as brief:
            brief.sendall(last)
    late = connect(address)
    late.sendall(request("/fail", "POST", "Content-Length: 2\r\n"))
    Answers(late).next()
    late.sendall(b"{}")
    hello = ssl.MemoryBIO()
    try:
        ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), hello, server_hostname="x").do_handshake()
    except ssl.SSLWantReadError:
        with connect(address) as brief:
            brief.sendall(hello.read())
    # The last connections stay open while the recording ends.
    if os.fork() == 0:
        time.sleep(5)
    time.sleep(0.3)


def peer(seconds: float) -> None:
    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            while byte := self.request.recv(1):
                if byte == b"?":
                    threading.Event().wait(seconds)
                    self.request.sendall(b"!")

    socketserver.ThreadingTCPServer.request_queue_size = 128
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
    print(f"ready 127.0.0.1:{server.server_address[1]}", flush=True)
    server.serve_forever()


if sys.argv[1] == "peer":
    peer(float(sys.argv[2]))
elif sys.argv[1] == "timed":
    timed(sys.argv[2], int(sys.argv[3]), sys.argv[4:])
else:
    kinds(sys.argv[2])
