"""The waitress HTTP server."""

import ipaddress
import sys
from typing import Any

from django.conf import settings
from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server

from collector.errors import InputError
from collector.speech.audio.decoding import MAX_BYTES

MAX_BODY_BYTES = 512 * 1024**2  # the largest archive that staff may upload, plus a margin
MAX_CONNECTIONS = 900
DESCRIPTORS_PER_CONNECTION = 3  # the socket, and temporary files for a large request and response
RESERVED_DESCRIPTORS = 128  # databases, stored files and libraries


class _CappedBuffer(OverflowableBuffer):
    """A body buffer that discards bytes past the clip size limit. The view then responds 413."""

    def append(self, s: bytes) -> None:
        if len(self) <= MAX_BYTES:
            super().append(s)


class _CappedRequestParser(HTTPRequestParser):
    """A parser that caps bodies outside /staff/; waitress buffers them with one global limit."""

    path: str

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.body_rcv is not None and not self.path.startswith("/staff/"):
            self.body_rcv.buf = _CappedBuffer(self.adj.inbuf_overflow)


def create_web_server(host: str, port: int) -> Any:
    """Return a server bound to `host` and `port`. `run()` starts serving."""
    if not settings.SITE_URL and not _is_loopback(host):
        settings.ALLOWED_HOSTS = ["*"]  # reached by whatever name this machine has on its network

    from collector.wsgi import application

    HTTPChannel.parser_class = _CappedRequestParser
    behind_proxy = {
        "trusted_proxy": "*",
        "trusted_proxy_count": settings.PROXY_COUNT,
        "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
    }
    try:
        return create_server(
            application,
            host=host,
            port=port,
            ident="Misheard",
            threads=8,
            connection_limit=_reserve_connections(),
            asyncore_use_poll=True,
            # Each read polls all connections, and a clip takes sixty reads at the default size.
            recv_bytes=512 * 1024,
            max_request_body_size=MAX_BODY_BYTES,
            **(behind_proxy if settings.PROXY_COUNT else {}),
        )
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot listen on {host}:{port}: {error}. Try --port.") from error


def _reserve_connections() -> int:
    """Raise the soft limit on file descriptors, and return how many connections it allows.

    Connections past that count wait in the listen backlog. Without a descriptor they are reset.
    """
    if sys.platform == "win32":
        return MAX_CONNECTIONS
    import resource

    required = MAX_CONNECTIONS * DESCRIPTORS_PER_CONNECTION + RESERVED_DESCRIPTORS
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    limit = required if hard == resource.RLIM_INFINITY else min(required, hard)
    if 0 <= soft < limit:
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
    return (limit - RESERVED_DESCRIPTORS) // DESCRIPTORS_PER_CONNECTION


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
