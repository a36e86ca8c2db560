"""An HTTP server on loopback that keeps what it acknowledges, for the tests of delivery.

usage: server.py DIRECTORY [--certificate FILE] [--port PORT] [ANSWER]...
POSTs get the answers in turn, and 200 after those. An answer is a status; "hang";
"continue", which is 100 Continue and a closed connection; or "partial", OTLP's partial success.
An acknowledged request becomes N.body and N.json in the directory. GET serves the directory.
"""

import argparse
import gzip
import json
import ssl
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

parser = argparse.ArgumentParser()
parser.add_argument("directory", type=Path)
parser.add_argument("answers", nargs="*")
parser.add_argument("--certificate")
parser.add_argument("--port", type=int, default=0)
options = parser.parse_intermixed_args()
numbers = count(1000)


class Handler(SimpleHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        answer = options.answers.pop(0) if options.answers else "200"
        with open(options.directory / "answers", "a") as log:
            print(time.monotonic(), answer, file=log)
        if answer == "hang":
            time.sleep(600)
        if answer == "continue":
            self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            return
        if answer == "partial":
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 4\r\n\r\n\x0a\x02\x08\x01")
            return
        if answer == "200":
            self.keep(body)
        self.send_response(int(answer))
        if answer == "429":
            self.send_header("Retry-After", "2")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def keep(self, body):
        stem = options.directory / str(next(numbers))
        url = urlsplit(self.path)
        stem.with_suffix(".body").write_bytes(gzip.decompress(body) if body[:2] == b"\x1f\x8b" else body)
        request = {"path": url.path, "query": dict(parse_qsl(url.query)), "headers": dict(self.headers)}
        stem.with_suffix(".json").write_text(json.dumps(request))

    def log_message(self, *arguments):
        pass


server = ThreadingHTTPServer(("127.0.0.1", options.port), partial(Handler, directory=options.directory))
if options.certificate:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(options.certificate)
    server.socket = context.wrap_socket(server.socket, server_side=True)
(options.directory / "port").write_text(f"{server.server_port}\n")
server.serve_forever()
