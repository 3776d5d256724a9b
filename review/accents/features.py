"""Per-clip features, computed once however many pairs contain the clip."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tqdm import tqdm

from collector.errors import InputError
from collector.parallel import map_in_processes, map_in_threads
from collector.speech import recognisers
from collector.speech.audio.decoding import Audio, decode_audio
from collector.speech.decision.points import is_similar_text
from collector.speech.model_names import get_public_name
from collector.speech.phonetics.acoustics import AcousticFeatures
from collector.speech.phonetics.audio_models import AudioModel, Vector
from collector.speech.phonetics.ctc_models import PHONEME_MODEL, CtcModel, load_ctc_model
from collector.speech.phonetics.frames import analyse_frames
from collector.speech.phonetics.posteriorgrams import (
    Posteriorgram,
    detect_unit,
    read_posteriorgram,
)
from collector.speech.phonetics.utterances import UtteranceAnalyser
from collector.speech.phonetics.vowels import SpeakerScale, Vowel, compute_speaker_scale
from collector.speech.text.error_counts import count_forgiving_errors
from collector.speech.text.normalisation import Language, normalise_text
from review.accents import measures
from review.accents.clips import ClipInput, Measurer, Reason, compute_or_explain, load_measurer
from review.accents.measures import Measure
from review.accents.pairs import Side
from review.accents.sidecars import find_sidecar_files

NOT_REQUESTED = Reason("not_asked", "this measure was not asked for")
TEXT_MISMATCH_CODES = ("different_texts", "alignment_failed")
# Shorter transcripts of a dialect are too unreliable to show a text mismatch.
MIN_MISMATCH_WORDS = 3


@dataclass(frozen=True)
class ExtractionOptions:
    """The command's options. An empty model name selects the default model, or none."""

    phonetician: UtteranceAnalyser = field(default_factory=UtteranceAnalyser)
    groups: Collection[str] = measures.GROUPS
    textgrids: Path | None = None
    posterior_model: str = ""
    posteriors: Path | None = None
    recogniser: str = ""
    networks: dict[Measure, str] = field(default_factory=dict)


@dataclass
class Features:
    """One clip's features. `fault` excludes the clip from every pairwise measure."""

    fault: Reason | None = None
    vowels: list[Vowel] | Reason = NOT_REQUESTED
    scale: SpeakerScale | None = None
    acoustics: AcousticFeatures | Reason = NOT_REQUESTED
    posteriorgram: Posteriorgram | Reason = NOT_REQUESTED
    embeddings: dict[Measure, Vector | Reason] = field(default_factory=dict)
    # WER, CER and predicted quality, which need no reference audio.
    scores: dict[Measure, float | Reason] = field(default_factory=dict)


class Extractor:
    """Loads and runs the models. A default model that fails to load is skipped with a note."""

    def __init__(self, options: ExtractionOptions, log: Callable[[str], None]) -> None:
        self.options = options
        self.language = Language(options.phonetician.language)
        self.log = log
        self.measures: list[Measure] = []
        self.methods: dict[str, str] = {}
        self.notes: list[str] = []
        self._measurer = Measurer(options.phonetician, NOT_REQUESTED)
        if "formants" in options.groups:
            self._load_aligner()
        if "posteriors" in options.groups:
            self._load_posteriors()
        if "acoustics" in options.groups:
            self.measures += [measures.MCD, measures.F0_RMSE]
            self.measures += [measures.F0_CORRELATION, measures.VOICING]
        if "words" in options.groups:
            self._load_recogniser()
        self._networks = {
            measure: AudioModel(name, scores=measure == measures.QUALITY)
            for measure, name in options.networks.items()
        }
        self.measures += self._networks
        self.methods |= {measure.title: model.name for measure, model in self._networks.items()}

    def extract(self, sides: Sequence[Side]) -> dict[Side, Features]:
        """Return the features of `sides`, computed once for each (path, text)."""
        clips = {(side.path, side.text): side for side in sides if side.path}
        files = {side.path: side.file for side in clips.values()}
        grids = find_sidecar_files(self.options.textgrids, files.values(), ".TextGrid")
        self._stored = find_sidecar_files(self.options.posteriors, files.values(), ".npy")
        sources = [ClipInput(path, text, grids.get(files[path])) for path, text in clips]

        clip_features = []
        results = map_in_processes(self._measurer, sources, len(sources))
        for result in tqdm(results, "Aligning", len(sources), disable=None, leave=False):
            vowels = (
                result.reading
                if isinstance(result.reading, Reason)
                else result.reading.reliable_vowels
            )
            fault = result.acoustics if isinstance(result.acoustics, Reason) else None
            if isinstance(vowels, Reason) and vowels.code in TEXT_MISMATCH_CODES:
                fault = vowels
            clip_features.append(Features(fault, vowels, acoustics=result.acoustics))
        work = [
            (*clip, files[clip[0]], each) for clip, each in zip(clips, clip_features, strict=True)
        ]
        runs = map_in_threads(lambda item: self._run_models(*item), work)
        list(tqdm(runs, "Running the models", len(work), disable=None, leave=False))

        by_clip = dict(zip(clips, clip_features, strict=True))
        return _attach_scales(
            {
                side: by_clip[side.path, side.text] if side.path else _explain_missing_file(side)
                for side in sides
            }
        )

    def _run_models(self, path: Path, text: str, file: str, features: Features) -> None:
        groups = {measure.group for measure in self.measures}
        if isinstance(features.acoustics, Reason) or groups <= {"formants", "acoustics"}:
            return
        audio = decode_audio(path)
        frames = analyse_frames(audio)
        if "posteriors" in groups:
            if not self.options.posteriors:
                features.posteriorgram = compute_or_explain(
                    CtcModel.compute_posteriorgram, self._ctc, frames
                )
            elif stored := self._stored.get(file):
                features.posteriorgram = compute_or_explain(
                    read_posteriorgram, stored, self._labels, frames, audio.duration
                )
            else:
                features.posteriorgram = Reason("no_posteriors", "--posteriors has no file for it")
        if "words" in groups:
            self._transcribe(frames.audio, text, features)
        for measure, network in self._networks.items():
            if measure == measures.QUALITY:
                features.scores[measure] = compute_or_explain(network.compute_score, audio)
            else:
                features.embeddings[measure] = compute_or_explain(
                    network.compute_embedding, frames.audio
                )

    def _transcribe(self, audio: Audio, text: str, features: Features) -> None:
        transcript = compute_or_explain(
            lambda model: model.transcribe(audio, self.language), self._recogniser
        )
        if isinstance(transcript, Reason):
            features.scores |= {measures.WER: transcript, measures.CER: transcript}
            return
        # "6" for "six" is a recogniser formatting difference, not a speaker error.
        errors = count_forgiving_errors(text, transcript, self.language)
        features.scores[measures.WER] = errors.word_errors / max(1, errors.word_count)
        features.scores[measures.CER] = errors.character_errors / max(1, errors.character_count)
        if is_similar_text(text, transcript, self.language):
            if features.fault and features.fault.code == "alignment_failed":
                features.fault = None  # the text matches, so the other measures are valid
            return
        # An aligner can force a sentence onto another, but Whisper makes sentences of single words.
        unaligned = isinstance(features.vowels, Reason)
        texts = [transcript] if unaligned else [transcript, text]
        if min(len(normalise_text(each).split()) for each in texts) >= MIN_MISMATCH_WORDS:
            features.fault = Reason("different_texts", f"it seems to say “{transcript.strip()}”")

    def _load_aligner(self) -> None:
        phonetician = self.options.phonetician
        self.measures += [measures.FORMANT_RMSE, measures.NORMALISED_RMSE]
        grids = self.options.textgrids is not None
        optional = phonetician.needs_model and not phonetician.phoneme_model
        measurer = self._load_model(
            lambda: load_measurer(phonetician, has_textgrids=grids),
            "Vowels are not measured. Give --textgrids or --align-with." if optional else "",
        )
        self._measurer = (
            Measurer(phonetician, measurer) if isinstance(measurer, Reason) else measurer
        )
        aligners = [] if self._measurer.unaligned else [get_public_name(phonetician.aligner_name)]
        self.methods["Alignment"] = ", or else ".join(["TextGrids"] * grids + aligners) or "none"

    def _load_posteriors(self) -> None:
        if directory := self.options.posteriors:
            labels_path = directory / "labels.txt"
            self._labels = (
                labels_path.read_text("utf-8-sig", "replace").splitlines()
                if labels_path.is_file()
                else []
            )
            unit = detect_unit(self._labels) if self._labels else "classes"
            name = f"files in {directory.name}"
        else:
            name = self.options.posterior_model or PHONEME_MODEL
            advice = "Posteriorgrams are not measured. Give --posterior-model or --posteriors."
            self._ctc = self._load_model(
                lambda: load_ctc_model(name, self.log),
                "" if self.options.posterior_model else advice,
            )
            unit = "phones" if isinstance(self._ctc, Reason) else self._ctc.unit
            name = "none" if isinstance(self._ctc, Reason) else get_public_name(name)
        self.measures += measures.get_posteriorgram_measures(unit)
        self.methods["Posteriors"] = name
        if unit == "letters":
            self.notes.append(
                "The posteriors are of letters, not phones. A letter model learns to ignore "
                "accent, so these distances see less of it than the published ones."
            )

    def _load_recogniser(self) -> None:
        size = "base" if self.language.code == "en" else "small"
        name = self.options.recogniser or f"openai/whisper-{size}"

        def load_model() -> recognisers.Recogniser:
            recogniser = recognisers.load_recogniser(name, progress=self.log)
            recogniser.require_language(self.language)
            return recogniser

        advice = "WER and CER are not measured. Give --recogniser."
        self._recogniser = self._load_model(load_model, "" if self.options.recogniser else advice)
        self.measures += [measures.WER, measures.CER]
        self.methods["WER and CER"] = (
            "none" if isinstance(self._recogniser, Reason) else get_public_name(name)
        )

    def _load_model[T](self, load_model: Callable[[], T], fallback_advice: str) -> T | Reason:
        try:
            return load_model()
        except InputError as error:
            if not fallback_advice:
                raise
            self.notes.append(f"{error.detail} {fallback_advice}")
            return Reason("model_unavailable", "the default model could not be loaded")


def _explain_missing_file(side: Side) -> Features:
    return Features(Reason("no_file", f"{side.file} does not exist" if side.file else "none named"))


def _attach_scales(features: dict[Side, Features]) -> dict[Side, Features]:
    """Attach normalisation scales: per speaker where one is named, otherwise per clip."""
    clips: defaultdict[object, dict[object, list[Vowel]]] = defaultdict(dict)
    for side, each in features.items():
        if isinstance(each.vowels, list):
            clips[side.speaker or side.path][side.path, side.text] = each.vowels
    scales = {
        speaker: compute_speaker_scale(
            [vowel for vowels in speaker_clips.values() for vowel in vowels]
        )
        for speaker, speaker_clips in clips.items()
    }
    return {
        side: replace(each, scale=scales.get(side.speaker or side.path))
        for side, each in features.items()
    }
