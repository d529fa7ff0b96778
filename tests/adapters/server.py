"""A real HTTP server on loopback, which plays scripted responses."""

import json
import socket
import struct
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATIENCE = 20
"""No test waits on this unless it is failing."""
HANG_UP = object()
RESET = object()
STALL = object()


class Unframed(bytes):
    """A step that goes on the wire as it is, even in a chunked body."""


class Server(ThreadingHTTPServer):
    daemon_threads = False
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.responses = []
        self.requests = []
        self.headers = []
        self.connections = 0
        self.missed_cues = 0
        self.closing = threading.Event()
        self.disconnected = threading.Event()
        self._thread = threading.Thread(target=self.serve_forever, args=(0.01,))

    def play(self, *steps, status=200, chunked=True, headers=None):
        """A step is bytes, a pause, a call, an `Event` to await, `HANG_UP`, `RESET` or `STALL`.

        With no `status`, it hangs up without a response.
        """
        self.responses.append((status, chunked, headers or {}, steps))

    def shutdown_request(self, request):
        request.close()  # With no `shutdown` first, which would send a FIN ahead of a reset.
        self.disconnected.set()

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self._thread.join()
        self.server_close()
        assert self.missed_cues == 0, "the client waited for bytes that it did not need"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = PATIENCE

    def handle(self):
        self.server.connections += 1
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        self.respond(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def do_GET(self):
        self.respond(None)

    def respond(self, body):
        self.server.requests.append((self.path, body))
        self.server.headers.append(self.headers)
        status, chunked, headers, steps = self.server.responses.pop(0)
        if status is None:
            self.close_connection = True
            return
        chunked = chunked and self.request_version == "HTTP/1.1"
        self.send_response(status)
        self.send_header(*("Transfer-Encoding", "chunked") if chunked else ("Connection", "close"))
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        for step in steps:
            if step is RESET:
                linger = struct.pack("ii", 1, 0)
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
            if step in (HANG_UP, RESET) or (step is STALL and self.server.closing.wait(PATIENCE)):
                self.close_connection = True
                return
            if isinstance(step, Unframed):
                self.wfile.write(step)
            elif isinstance(step, bytes):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(step), step) if chunked else step)
            elif isinstance(step, float):
                time.sleep(step)
            elif callable(step):
                step()
            else:
                self.server.missed_cues += step is STALL or not step.wait(PATIENCE)
        if chunked:
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass
