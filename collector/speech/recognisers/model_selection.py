"""Selection of a panel from ranked candidates, and the thresholds shipped for known panels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from collector.speech.recognisers import (
    ProgressCallback,
    Recogniser,
    UnusableModelError,
    load_recogniser,
)
from collector.speech.recognisers.base import get_revisions
from collector.speech.text.normalisation import Language

PANEL_SIZE = 3
WHISPERS = ("openai/whisper-small", "openai/whisper-base")


@dataclass(frozen=True)
class PanelSelection:
    recognisers: tuple[Recogniser, ...]
    # Name to reason, for the candidates that were skipped.
    refused: dict[str, str]
    # Some candidates loaded, and none of them supports the language.
    language_unsupported: bool = False

    @property
    def names(self) -> list[str]:
        return [recogniser.name for recogniser in self.recognisers]

    @property
    def revisions(self) -> dict[str, str]:
        return get_revisions(self.recognisers)


def get_default_recognisers(language_code: str) -> list[str]:
    """Return the candidates for a `language_code` that has no prompt pack."""
    is_english = Language(language_code).code == "en"
    return [*WHISPERS, *(["facebook/wav2vec2-base-960h"] if is_english else [])]


def is_language_unsupported(candidates: Sequence[str], language: Language) -> bool:
    """Predict from names alone, with no download, that no candidate supports `language`."""
    from faster_whisper.tokenizer import _LANGUAGE_CODES  # slow to import

    supported = language.code in {*_LANGUAGE_CODES, "nb", "fil", "jv"}  # Whisper's no, tl and jw
    return not supported and all(name.startswith("openai/whisper-") for name in candidates)


def load_panel(
    candidates: Sequence[str],
    language: Language,
    *,
    size: int = PANEL_SIZE,
    progress: ProgressCallback | None = None,
    revisions: Mapping[str, str] | None = None,
) -> PanelSelection:
    """Load the first `size` of `candidates` that are available and support `language`.

    An outage raises `HubUnreachableError`, so that a lower-ranked panel is not pinned.
    """
    members: list[Recogniser] = []
    refused = {}
    loaded_count = 0
    for name in dict.fromkeys(candidates):
        if len(members) == size:
            break
        try:
            recogniser = load_recogniser(
                name, progress=progress, revision=(revisions or {}).get(name)
            )
            loaded_count += 1
            recogniser.require_language(language)
        except UnusableModelError as error:
            refused[name] = error.detail
        else:
            members.append(recogniser)
    return PanelSelection(
        tuple(members), refused, language_unsupported=loaded_count > 0 and not members
    )
