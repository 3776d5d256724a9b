"""The back end for models that are served through the OpenAI transcription API."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from threading import Lock
from urllib.parse import parse_qsl

import httpx2
import openai

from collector.speech.audio.decoding import SAMPLE_RATE, Audio, encode_flac
from collector.speech.recognisers.base import ProgressCallback, Recogniser, UnusableModelError
from collector.speech.recognisers.endpoints import (
    EndpointUnavailableError,
    TranscriptionError,
    parse_endpoint,
)
from collector.speech.text.normalisation import Language

MAX_RETRIES = 4
TIMEOUT_SECONDS = 180
# The client does not retry after a longer Retry-After either.
MAX_WAIT_SECONDS = 120
OUTAGE_DELAY_SECONDS = 60
MAX_CONSECUTIVE_FAILURES = 8
MAX_TRANSCRIPT_LENGTH = 50_000
_TRANSIENT_STATUSES = {408, 502, 503, 504}


class RemoteRecogniser(Recogniser):
    """A client of the OpenAI transcription API.

    Errors include only the endpoint name and the HTTP status, because a response body may
    contain the API key or the model id.
    """

    max_concurrency = 8

    def __init__(self, name: str, progress: ProgressCallback) -> None:
        self._endpoint = endpoint = parse_endpoint(name)
        super().__init__(endpoint.name, "")
        self._lock = Lock()
        self._resume_time = 0.0
        self._failure_count = 0
        api_key = endpoint.get_api_key()
        # The client would read the last two from OpenAI's own environment variables.
        omitted = ["Authorization"] * (not api_key) + ["OpenAI-Organization", "OpenAI-Project"]
        self._headers = dict.fromkeys(omitted, openai.omit)
        self._client = openai.OpenAI(
            base_url=endpoint.url._replace(query="", fragment="").geturl(),
            default_query=dict(parse_qsl(endpoint.url.query)),
            api_key=api_key or "unused",
            max_retries=MAX_RETRIES,
            timeout=httpx2.Timeout(TIMEOUT_SECONDS, connect=10),
            # Audio goes to the given address only: no redirect, and no proxy for plain HTTP.
            http_client=httpx2.Client(
                follow_redirects=False,
                trust_env=endpoint.url.scheme == "https",
                event_hooks={"response": [self._record_retry_after]},
            ),
        )

    def get_settings(self, language: Language) -> dict[str, str]:
        return {"source": "a remote service", "language": language.code}

    def transcribe_standard(self, audio: Audio, language: Language) -> str:
        """Transcribe `audio` with a request to the endpoint.

        Raise TranscriptionError for a per-clip failure, and EndpointUnavailableError for an outage.
        """
        flac = encode_flac(audio.resample(SAMPLE_RATE))
        self._wait_for_retry_after()
        try:
            response = self._client.audio.transcriptions.with_raw_response.create(
                file=("audio.flac", flac, "audio/flac"),
                model=self._endpoint.model,
                language=language.code,
                response_format="json",
                extra_headers=self._headers,
            )
        except openai.APIStatusError as error:
            raise self._convert_status(error.status_code) from None
        except openai.APIConnectionError as error:
            is_timeout = isinstance(error, openai.APITimeoutError)
            problem = "timed out" if is_timeout else "could not be connected to"
            raise self._count_failure(f"{self.name} {problem}.") from None
        self._failure_count = 0
        with suppress(ValueError, LookupError, TypeError):
            text = response.http_response.json()["text"]
            if isinstance(text, str) and len(text) <= MAX_TRANSCRIPT_LENGTH:
                return text.encode(errors="replace").decode().strip()
        raise TranscriptionError(
            f"{self.name} returned no JSON with a `text` of up to {MAX_TRANSCRIPT_LENGTH:,} "
            "characters."
        )

    def _convert_status(self, status: int) -> Exception:
        message = f"{self.name} responded with HTTP {status}."
        if status in (401, 402, 403):
            return UnusableModelError(f"{message} Check {self._endpoint.key_variable}.")
        if status in (404, 405) or status < 400:
            return UnusableModelError(f"{message} Check its base address and model id.")
        if status == 429:
            return self._build_outage(message)
        if status in _TRANSIENT_STATUSES:
            return self._count_failure(message)
        return TranscriptionError(message)

    def _count_failure(self, message: str) -> Exception:
        with self._lock:
            self._failure_count += 1
            is_down = self._failure_count >= MAX_CONSECUTIVE_FAILURES
        return self._build_outage(message) if is_down else TranscriptionError(message)

    def _build_outage(self, message: str) -> EndpointUnavailableError:
        delay = max(self._resume_time - time.time(), OUTAGE_DELAY_SECONDS)
        message += f" Completed transcripts are cached, and the run can resume in {delay:.0f} s."
        return EndpointUnavailableError(message, delay)

    def _record_retry_after(self, response: httpx2.Response) -> None:
        """Apply `response`'s Retry-After to all threads; the client delays only its own retry."""
        header = response.headers.get("Retry-After", "")
        with suppress(ValueError, OverflowError), self._lock:
            if header[:1].isdecimal():
                resume_time = time.time() + float(header)
            else:
                resume_time = parsedate_to_datetime(header).timestamp()
            self._resume_time = max(self._resume_time, min(resume_time, time.time() + 86_400))

    def _wait_for_retry_after(self) -> None:
        while (delay := self._resume_time - time.time()) > 0:
            if delay > MAX_WAIT_SECONDS:
                raise self._build_outage(
                    f"{self.name} sent a Retry-After of {delay:.0f} s; "
                    f"the maximum is {MAX_WAIT_SECONDS} s."
                )
            time.sleep(delay)
