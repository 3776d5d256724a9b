"""Per-clip measurement, shared by the commands and the survey job."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from collector.errors import InputError
from collector.segments import AudioSource
from collector.speech.audio.decoding import decode_audio
from collector.speech.phonetics.acoustics import AcousticFeatures, compute_acoustic_features
from collector.speech.phonetics.frames import analyse_frames
from collector.speech.phonetics.phones import MeasurementError
from collector.speech.phonetics.utterances import Utterance, UtteranceAnalyser


@dataclass(frozen=True)
class Reason:
    """The cause of a missing value."""

    code: str
    detail: str

    @classmethod
    def from_error(cls, error: InputError) -> Reason:
        return cls(error.code, error.detail)

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


def compute_or_explain[T](compute: Callable[..., T], *arguments: object) -> T | Reason:
    """Return `compute(*arguments)`, or a `Reason` from `arguments` or a `MeasurementError`."""
    for argument in arguments:
        if isinstance(argument, Reason):
            return argument
    try:
        return compute(*arguments)
    except MeasurementError as error:
        return Reason.from_error(error)


@dataclass(frozen=True)
class ClipInput:
    audio: AudioSource
    text: str
    textgrid: Path | None = None


@dataclass(frozen=True)
class ClipMeasurement:
    """A clip's measurements. `acoustics` is a `Reason` only for undecodable or speechless audio."""

    reading: Utterance | Reason
    acoustics: AcousticFeatures | Reason
    duration: float = 0.0


@dataclass(frozen=True)
class Measurer:
    """Measures a clip. If `unaligned` is set, it is returned for clips without a TextGrid."""

    phonetician: UtteranceAnalyser
    unaligned: Reason | None = None

    def __call__(self, source: ClipInput) -> ClipMeasurement:
        try:
            audio = decode_audio(source.audio)
            frames = analyse_frames(audio)
        except InputError as error:
            return ClipMeasurement(Reason.from_error(error), Reason.from_error(error))
        if self.unaligned and not source.textgrid:
            return ClipMeasurement(
                self.unaligned, compute_acoustic_features(frames), audio.duration
            )
        reading = compute_or_explain(
            self.phonetician.analyse, audio, frames, source.text, source.textgrid
        )
        return ClipMeasurement(reading, compute_acoustic_features(frames), audio.duration)


def load_measurer(phonetician: UtteranceAnalyser, *, has_textgrids: bool) -> Measurer:
    """Return a `Measurer`. With `has_textgrids`, do not download the default aligner model."""
    if has_textgrids and phonetician.needs_model and not phonetician.phoneme_model:
        return Measurer(phonetician, Reason("no_textgrid", "--textgrids has no TextGrid for it"))
    phonetician.load_aligner()
    return Measurer(phonetician)
