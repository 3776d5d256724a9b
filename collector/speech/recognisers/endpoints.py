"""Parsing of remote model specifications: `NAME=https://host/v1#model[@revision]`."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, urlsplit

from collector.errors import InputError, Outage
from collector.speech.recognisers.base import UnusableModelError
from collector.speech.recognisers.registry import BACKENDS

SYNTAX = "NAME=https://host/v1#model"
MAX_NAME_LENGTH = 200


class TranscriptionError(InputError):
    """The request for one clip failed, so that clip has no transcript."""

    code = "transcription_failed"


class EndpointUnavailableError(Outage):
    """The endpoint is down or rate-limited, and should get no request for `delay_seconds`."""

    def __init__(self, message: str, delay_seconds: float) -> None:
        super().__init__(message)
        self.delay_seconds = delay_seconds


@dataclass(frozen=True)
class Endpoint:
    """A model served through the OpenAI transcription API. Only `name` may appear in output."""

    name: str
    url: SplitResult = field(repr=False)
    model: str = field(repr=False)

    @property
    def key_variable(self) -> str:
        return "MISHEARD_API_KEY_" + re.sub(r"[^A-Z0-9]", "_", self.name.upper())

    def get_api_key(self) -> str:
        """Read the API key from the environment; `OPENAI_API_KEY` applies only to OpenAI's host."""
        is_openai = self.url.hostname == "api.openai.com"
        default = os.environ.get("OPENAI_API_KEY", "") if is_openai else ""
        key = os.environ.get(self.key_variable, default).strip()
        if not (key.isascii() and key.isprintable()):
            raise UnusableModelError(f"{self.key_variable} must contain only printable ASCII.")
        return key


def is_endpoint(specification: str) -> bool:
    return bool(re.fullmatch(BACKENDS["remote"].name_pattern, specification))


def parse_endpoint(specification: str) -> Endpoint:
    """Parse `specification`; if it is invalid, raise UnusableModelError without quoting the URL.

    The revision is not sent. It is part of `specification`, and so of the prediction cache key.
    """
    name, _, address = (part.strip() for part in specification.partition("="))
    if not name or "://" in name or len(name) > MAX_NAME_LENGTH:
        raise UnusableModelError(
            f"A remote model needs a NAME of up to {MAX_NAME_LENGTH} characters: {SYNTAX}."
        )
    try:
        url = urlsplit(address)
        is_valid = bool(url.hostname and url.fragment) and url.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise UnusableModelError(f"Remote model {name} must have the form {SYNTAX}.")
    # A leading "@" belongs to the model's id, as in "@cf/openai/whisper".
    endpoint = Endpoint(name, url, url.fragment.rpartition("@")[0] or url.fragment)
    if url.username is not None:
        raise UnusableModelError(
            f"The address of {name} contains credentials. Set {endpoint.key_variable} instead."
        )
    if url.scheme != "https" and not _is_loopback(url.hostname or ""):
        raise UnusableModelError(f"The address of {name} needs https: http is for loopback only.")
    return endpoint


def _is_loopback(hostname: str) -> bool:
    try:
        return hostname == "localhost" or ipaddress.ip_address(hostname).is_loopback
    except ValueError:
        return False
