"""HTTP/1.1 on loopback."""

import contextlib
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm, wbufsize = "HTTP/1.1", True, -1

    def respond(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, content = self.server.respond(self.command, self.path, self.headers, sent)
        if status is None:
            self.close_connection = True
            return
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = do_PATCH = respond  # noqa: N815

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class Listener(socketserver.ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 128

    def __init__(self, respond, tick):
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond, self.service_actions, self._connections = respond, tick, set()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def process_request(self, request, client_address):
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request):
        self._connections.discard(request)
        super().close_request(request)

    def close(self):
        self.shutdown()
        # A connection that a client keeps alive would keep its thread too.
        for connection in list(self._connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server_close()
