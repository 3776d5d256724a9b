"""The input data classes of the analysis."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from collector.speech.text.normalisation import Language
from collector.tables.datasets.splits import ALL_SPLITS

# Each form of the text, and the suffix of its rates' names.
FORM_SUFFIXES = {"As written": "_as_written", "Normalised": "", "Forgiving": "_forgiving"}
# Each value of --against, and the column that it scores against.
TEXT_COLUMNS = {"reference": "text", "standard": "standard_text"}


@dataclass(frozen=True, slots=True)
class Location:
    """A contributor's coordinates and area. Never output: it may be finer than the release's."""

    area: str = ""
    latitude: float | None = None
    longitude: float | None = None


@dataclass(frozen=True, slots=True)
class BenchmarkClip:
    """A clip to score. `region` is the published region; `clean` is False for raw-only clips."""

    id: str
    text: str
    duration: float
    speaker: str = ""
    prompt: str = ""
    tier: int | None = None
    clean: bool = True
    region: str = ""
    location: Location | None = None

    @property
    def contributor(self) -> str:
        """The bootstrap cluster: `speaker`, or the clip itself if that is unknown."""
        return self.speaker or f"clip {self.id}"

    def describe_transcripts(self, scores: Iterable[tuple[ModelOutput, float]]) -> dict[str, Any]:
        """Return this clip's entry in results.json, with the transcript and WER of each model."""
        heard = [
            {"model": output.name, "text": output.texts[self.id], "wer": float(wer)}
            for output, wer in scores
        ]
        fields = {name: getattr(self, name) for name in ("id", "text", "tier", "region")}
        return fields | {"heard": heard}


@dataclass(frozen=True)
class Corpus:
    name: str
    language: Language
    clips: Sequence[BenchmarkClip]
    version: str = ""
    split: str = ALL_SPLITS
    against: str = "reference"  # a key of TEXT_COLUMNS
    country: str = ""
    areas: Sequence[str] = ()  # all of the country's dialect areas
    panel: Sequence[str] = ()
    licence: str = ""
    locations: str = ""  # a sentence on where the clips' locations came from
    caveats: Sequence[str] = ()  # warnings shown with the results


@dataclass(frozen=True)
class ModelOutput:
    """One model's transcripts and decoding times, keyed by clip id."""

    name: str
    texts: Mapping[str, str]
    seconds: Mapping[str, float] = field(default_factory=dict)
    revision: str = ""
    settings: Mapping[str, str] = field(default_factory=dict)
    repository: str = ""  # the hub id or directory, if `name` is an alias
