"""The job that builds a study's pending stimuli."""

import io
import zipfile
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from django.db.models import Q, QuerySet

from collector.corpus import storage
from collector.corpus.withdrawal import erase_files
from collector.errors import InputError
from collector.jobs.claims import Claim
from collector.speech.audio.decoding import SAMPLE_RATE, Audio, Samples, decode_audio, encode_flac
from collector.studies.models import Condition, Recording, Stimulus, Study
from review.studies.material import WORD_USES
from review.studies.sound import codecs, levels, noise
from review.studies.sound.triplets import build_triplet

BATCH_SIZE = 24
# Rendering is mostly storage I/O, and the codecs release the GIL.
THREAD_COUNT = 4
SPECTRUM_SAMPLE_SIZE = 120
MAX_WORD_SECONDS = 5
# A codec's delay and its last frame change a length by less than this.
LENGTH_TOLERANCE_SECONDS = 0.25

Renderer = Callable[[], Audio]


def get_stimuli(study: Study) -> QuerySet[Stimulus]:
    return Stimulus.objects.filter(recording__study=study)


def get_stimulus_keys(condition: Condition) -> dict[int, str]:
    """Return the storage keys of the ready stimuli of `condition`, by recording id."""
    stimuli = get_stimuli(condition.study).filter(
        condition=None if condition.is_clean else condition, state=Stimulus.State.READY
    )
    return dict(stimuli.values_list("recording_id", "key"))


def load_audio(key: str) -> Audio:
    return decode_audio(storage.read_file(key))


def _load_wideband(key: str) -> Samples:
    return load_audio(key).resample(SAMPLE_RATE).samples


class StimulusBuilder:
    """Loads the inputs of each stimulus, so that rendering threads need no database."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._max_recording_id = study.recordings.values_list("pk", flat=True).last() or 0
        self._cached_bundle: tuple[str, zipfile.ZipFile] | None = None

    def create_renderer(self, stimulus: Stimulus) -> Renderer:
        recording, condition = stimulus.recording, stimulus.condition
        if recording.use == Recording.Use.BUILT_TRIPLET:
            return self._create_triplet_renderer(recording)
        if condition is None:
            if recording.clip:
                master = str(recording.clip.audio)
                return lambda: _prepare_audio(load_audio(master), recording.use)
            data = self._read_upload(stimulus)
            return lambda: _prepare_audio(decode_audio(data), recording.use)
        clean = self._clean_stimuli.get(recording.pk)
        if clean is None:
            raise InputError(f"The source recording {recording.name} failed to build.")
        if condition.codec == Condition.Codec.EXTERNAL:
            data = self._read_upload(stimulus)
            return lambda: _validate_external_audio(decode_audio(data), clean.duration)
        spectrum = [] if condition.snr is None else self._spectrum
        return lambda: _apply_condition(
            _load_wideband(clean.key), condition, spectrum, _derive_seed(recording)
        )

    def is_current_for(self, batch: list[Stimulus]) -> bool:
        return all(stimulus.recording_id <= self._max_recording_id for stimulus in batch)

    def _read_upload(self, stimulus: Stimulus) -> bytes:
        if stimulus.bundle is None:
            raise InputError(
                f"The upload of {stimulus.recording.name} is missing. Upload it again."
            )
        key = stimulus.bundle.key
        if self._cached_bundle is None or self._cached_bundle[0] != key:
            self._cached_bundle = key, zipfile.ZipFile(io.BytesIO(storage.read_file(key)))
        return self._cached_bundle[1].read(stimulus.key)

    def _create_triplet_renderer(self, recording: Recording) -> Renderer:
        if not set(recording.digits) <= set(self._digits):
            raise InputError(
                f"A digit recording for the triplet {recording.digits} failed to build."
            )
        digits = [self._digits[digit] for digit in recording.digits]
        spectrum = noise.compute_long_term_spectrum(self._digits.values())
        return lambda: _build_audio(
            build_triplet(digits, spectrum, recording.snr or 0, _derive_seed(recording))
        )

    @cached_property
    def _clean_stimuli(self) -> dict[int, Stimulus]:
        ready = get_stimuli(self.study).filter(condition=None, state=Stimulus.State.READY)
        return {stimulus.recording_id: stimulus for stimulus in ready.select_related("recording")}

    @cached_property
    def _digits(self) -> dict[str, Samples]:
        return {
            stimulus.recording.digits: _load_wideband(stimulus.key)
            for stimulus in self._clean_stimuli.values()
            if stimulus.recording.use == Recording.Use.DIGIT
        }

    @cached_property
    def _spectrum(self) -> list[float]:
        """The noise spectrum, stored with the study so that later conditions reuse it."""
        if not self.study.spectrum:
            words = [
                stimulus.key
                for stimulus in self._clean_stimuli.values()
                if stimulus.recording.use in WORD_USES
            ]
            sample = words[:: len(words) // SPECTRUM_SAMPLE_SIZE + 1]
            self.study.spectrum = noise.compute_long_term_spectrum(map(_load_wideband, sample))
        return list(self.study.spectrum)


def _derive_seed(recording: Recording) -> int:
    """Return a noise seed that is the same for `recording` in every condition."""
    return zlib.crc32(recording.name.encode())


def _build_audio(samples: Samples, rate: int = SAMPLE_RATE) -> Audio:
    return Audio(levels.quantise_to_16_bits(samples), rate)


def _prepare_audio(audio: Audio, use: str) -> Audio:
    if use == Recording.Use.SENTENCE:
        return _build_audio(levels.match_level(audio.samples, audio.rate), audio.rate)
    if use in (Recording.Use.WORD, Recording.Use.DIGIT):
        audio = _build_audio(levels.prepare_word(audio.resample(SAMPLE_RATE).samples))
    levels.require_sound(audio.samples, audio.rate)
    if use != Recording.Use.TRIPLET and audio.duration > MAX_WORD_SECONDS:
        raise InputError(
            f"Duration {audio.duration:.1f} s exceeds {MAX_WORD_SECONDS} s for a word."
        )
    return audio


def _apply_condition(
    samples: Samples, condition: Condition, spectrum: list[float], seed: int
) -> Audio:
    if condition.snr is not None:
        samples = noise.add_noise(samples, spectrum, condition.snr, seed)
    if condition.codec in codecs.CODECS:
        samples = codecs.apply_codec(samples, condition.codec, condition.kbps)
    return _build_audio(samples)


def _validate_external_audio(audio: Audio, expected_seconds: float) -> Audio:
    if abs(audio.duration - expected_seconds) > LENGTH_TOLERANCE_SECONDS:
        raise InputError(f"Duration is {audio.duration:.2f} s, expected {expected_seconds:.2f} s.")
    levels.require_sound(audio.samples, audio.rate)
    return _build_audio(audio.resample(SAMPLE_RATE).samples)


def _mark_failed(stimulus: Stimulus, error: InputError | FileNotFoundError) -> None:
    stimulus.state = Stimulus.State.FAILED
    stimulus.problem = error.detail[:300] if isinstance(error, InputError) else "File not found."


def _render_stimulus(stimulus: Stimulus, render: Renderer) -> None:
    try:
        audio = render()
    except (InputError, FileNotFoundError) as error:
        _mark_failed(stimulus, error)
    else:
        storage.save_file(stimulus.key, encode_flac(audio))
        stimulus.state, stimulus.duration = Stimulus.State.READY, audio.duration


def _build_batch(claim: Claim, builder: StimulusBuilder, batch: list[Stimulus]) -> None:
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        futures = []
        for stimulus in batch:
            try:
                futures.append(
                    pool.submit(_render_stimulus, stimulus, builder.create_renderer(stimulus))
                )
            except (InputError, FileNotFoundError) as error:
                _mark_failed(stimulus, error)
        for future in futures:
            future.result()
    with claim.atomic():
        updated_count = Stimulus.objects.bulk_update(batch, ["state", "duration", "problem"])
        if updated_count and builder.study.spectrum:
            Study.objects.filter(pk=builder.study.pk).update(spectrum=builder.study.spectrum)


def build_pending_stimuli(claim: Claim) -> None:
    study = Study.objects.filter(pk=int(claim.key)).first()
    try:
        if study is not None and not _build_all_batches(claim, study):
            claim.requeue()
    finally:
        _erase_unused_files(Study(pk=int(claim.key)))


def _build_all_batches(claim: Claim, study: Study) -> bool:
    """Build the clean stimuli of `study`, then derived ones. Return whether none is pending."""
    pending = get_stimuli(study).filter(state=Stimulus.State.PENDING)
    pending = pending.select_related("recording__clip", "condition", "bundle")
    derived = Q(condition__isnull=False) | Q(recording__use=Recording.Use.BUILT_TRIPLET)
    sources, builder = pending.exclude(derived), StimulusBuilder(study)
    while batch := list(sources[:BATCH_SIZE]):
        _build_batch(claim, builder, batch)
        claim.checkpoint()
    while batch := list(pending.filter(derived)[:BATCH_SIZE]):
        if not builder.is_current_for(batch):  # a new upload has arrived meanwhile
            return False
        _build_batch(claim, builder, batch)
        claim.checkpoint()
    return True


def _erase_unused_files(study: Study) -> None:
    """Erase consumed bundles, and stimuli whose clip was withdrawn during rendering."""
    stored = set(storage.store.list_files(f"{study.directory}/stimuli/"))
    stored -= set(get_stimuli(study).values_list("key", flat=True))
    used = list(study.bundles.exclude(stimuli__state=Stimulus.State.PENDING))
    erase_files([*stored, *(bundle.key for bundle in used)])
    study.bundles.filter(pk__in=[bundle.pk for bundle in used]).delete()
