"""A loopback server with the OpenAI transcription API."""

import json
import time
from contextlib import contextmanager
from dataclasses import dataclass
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    fields: dict
    time: float


@contextmanager
def serve_transcriptions(handle_request):
    """Yield the server. `handle_request` returns a transcript, or (status, headers, body)."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            prefix = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
            fields = {
                part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
                for part in message_from_bytes(prefix + body, policy=policy.HTTP).iter_parts()
            }
            headers = {name.lower(): value for name, value in self.headers.items()}
            request = Request(self.path, headers, fields, time.monotonic())
            server.requests.append(request)
            result = server.handle_transcription(request)
            if isinstance(result, str):
                result = 200, {"Content-Type": "application/json"}, json.dumps({"text": result})
            status, headers, body = result
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *args):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        server.requests, server.handle_transcription = [], handle_request
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
