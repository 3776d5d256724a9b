import signal
from argparse import ArgumentParser
from contextlib import ExitStack
from typing import Any

from django.conf import settings
from filelock import FileLock, Timeout

from collector.commands import MisheardCommand
from collector.errors import InputError
from collector.jobs.supervision import supervise_worker
from collector.operations.serving import create_web_server
from collector.verification.panels import prepare_panels
from review.team import invitations


class Command(MisheardCommand):
    help = "Start the site and, unless REDIS_URL is set, its workers."
    example = "misheard serve --port 8080"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        self.check()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with ExitStack() as stack:
            if not settings.REDIS_URL:
                try:
                    stack.enter_context(FileLock(settings.DATA_DIR / "serve.lock", timeout=0))
                except Timeout:
                    raise InputError(f"Another server is using {settings.DATA_DIR}.") from None
            server = create_web_server(host, port)
            prepare_panels(cold=not settings.REDIS_URL)
            if not settings.REDIS_URL:
                stack.enter_context(supervise_worker())
            port = getattr(server, "effective_port", port)
            address = settings.SITE_URL or f"http://{f'[{host}]' if ':' in host else host}:{port}"
            self.stdout.write(f"Misheard is at {address}/")
            if not invitations.get_maintainers().exists():
                link = invitations.create_invitation(as_maintainer=True, is_first=True)
                self.stdout.write(f"Create the first maintainer at {address}{link}")
            self.stdout.flush()
            server.run()
