"""The interface of every recogniser back end, and its errors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from importlib import metadata

from collector.errors import InputError
from collector.speech.audio.decoding import SAMPLE_RATE, Audio
from collector.speech.audio.excerpts import Excerpt, extract_excerpts
from collector.speech.recognisers.forced_scoring import ForcedScorer
from collector.speech.text.normalisation import Language, join_words

# Called with a status message before each slow step of loading a model.
ProgressCallback = Callable[[str], None]


class UnusableModelError(InputError):
    """The model is missing, inaccessible or unsupported. Retrying will not succeed."""

    code = "recogniser_refused"


class HubUnreachableError(InputError):
    """A request to the hub failed with a transient error."""

    code = "recogniser_unreachable"
    status = 503


class HubTokenRejectedError(HubUnreachableError):
    """The hub responded with 401 to a request that carried an access token."""


class Recogniser(ABC):
    """One ASR model. Its methods are thread-safe, and a converted model uses one core per call."""

    # The distribution that runs `transcribe_standard`, and its decoding algorithm.
    runtime = "onnxruntime"
    decoding = "standard"
    # The number of concurrent calls that is useful; None for one per core.
    max_concurrency: int | None = None
    # The model's approximate memory use, which counts towards the cache's limit.
    size_bytes = 0

    def __init__(self, name: str, revision: str) -> None:
        self.name = name
        # A hub commit, or a digest of a local directory's files.
        self.revision = revision

    def is_language_supported(self, language: Language) -> bool:
        """Return False if the model is known not to support `language`."""
        return True

    def require_language(self, language: Language) -> None:
        if not self.is_language_supported(language):
            raise UnusableModelError(f"{self.name} does not know the language '{language.code}'.")

    def get_settings(self, language: Language) -> dict[str, str]:
        """Return the settings of `transcribe_standard`, for reports and prediction cache keys."""
        return {
            "runtime": f"{self.runtime} {metadata.version(self.runtime)}",
            "precision": "int8",
            "decoding": self.decoding,
            "language": "the model's own",
        }

    @abstractmethod
    def transcribe_standard(self, audio: Audio, language: Language) -> str:
        """Transcribe all of `audio` with the model's standard decoding, for benchmarks."""

    def transcribe(self, audio: Audio, language: Language) -> str:
        """Transcribe the speech excerpts of `audio` with verification's optimised decoding."""
        excerpts = extract_excerpts(audio)
        return join_words([self.create_scorer(excerpt, language).text for excerpt in excerpts])

    def create_scorer(
        self, excerpt: Excerpt, language: Language, drafts: Sequence[str] = ()
    ) -> ForcedScorer:
        """Transcribe `excerpt`, and keep the state needed to score other texts against it.

        `drafts` are for speculative decoding: they affect the speed but not the transcript.
        """
        text = self.transcribe_standard(Audio(excerpt.samples, SAMPLE_RATE), language)
        return ForcedScorer(excerpt, language, text)

    def compute_likelihoods(
        self, audio: Audio, texts: Sequence[str], language: Language
    ) -> list[float]:
        """Return the log-likelihood of each of `texts` as the transcript of a short `audio`."""
        return self.create_scorer(Excerpt.from_audio(audio), language).compute_likelihoods(texts)


def get_revisions(recognisers: Sequence[Recogniser]) -> dict[str, str]:
    return {recogniser.name: recogniser.revision for recogniser in recognisers}
