"""The CTC model used for posteriorgrams and for aligning languages other than English."""

from collections.abc import Callable
from dataclasses import dataclass

from collector.speech.audio.decoding import Audio
from collector.speech.phonetics.frames import Frames
from collector.speech.phonetics.posteriorgrams import (
    Matrix,
    Posteriorgram,
    Unit,
    build_posteriorgram,
    detect_unit,
    find_non_speech_classes,
    find_speech_rows,
)
from collector.speech.recognisers import ProgressCallback, UnusableModelError, load_recogniser
from collector.speech.recognisers.wav2vec2.recogniser import Wav2Vec2

# Trained on IPA phones in dozens of languages, so it has classes for sounds that one language's
# standard accent lacks. Apache-2.0.
PHONEME_MODEL = "facebook/wav2vec2-xlsr-53-espeak-cv-ft"


@dataclass(frozen=True)
class CtcModel:
    name: str
    labels: list[str]
    compute_posteriors: Callable[[Audio], Matrix]

    @property
    def unit(self) -> Unit:
        return detect_unit(self.labels)

    def compute_posteriorgram(self, frames: Frames) -> Posteriorgram:
        posteriors = self.compute_posteriors(frames.audio)
        is_speech = find_speech_rows(len(posteriors), frames, frames.offset, frames.audio.duration)
        return build_posteriorgram(posteriors[is_speech], find_non_speech_classes(self.labels))


def load_ctc_model(name: str, progress: ProgressCallback | None = None) -> CtcModel:
    recogniser = load_recogniser(name, progress=progress)
    if not isinstance(recogniser, Wav2Vec2):
        raise UnusableModelError(f"{name} is not a CTC model, so it has no frame posteriors.")
    labels = list(recogniser.vocabulary)
    labels[recogniser.blank] = "<blank>"
    return CtcModel(name, labels, recogniser.compute_posteriors)
