"""A rhyme test's conditions, and export and import of externally processed stimuli."""

import io
import re
import zipfile
from collections import Counter, defaultdict
from pathlib import Path, PurePosixPath
from typing import IO

import soundfile
from django.db import transaction

from collector.corpus.withdrawal import erase_files
from collector.errors import InputError
from collector.jobs.queue import enqueue
from collector.speech.audio.decoding import SAMPLE_RATE, quantise_samples
from collector.studies.models import Condition, Listener, Recording, Stimulus, Study
from review.studies import material
from review.studies.stimuli import get_stimulus_keys, load_audio
from review.studies.uploads import Upload, fold_name, format_truncated_list

MAX_CONDITIONS = 20


def _save_condition(condition: Condition) -> None:
    study = material.lock_for_editing(condition.study, allow_listeners=True)
    condition.name = condition.name or condition.chain
    if study.conditions.filter(name=condition.name).exists():
        raise InputError(f"There is already a condition called “{condition.name}”.")
    if study.conditions.count() >= MAX_CONDITIONS:
        raise InputError(f"A study has at most {MAX_CONDITIONS} conditions.")
    condition.save()


@transaction.atomic
def add_condition(condition: Condition) -> Condition:
    enqueue("stimuli", condition.study_id)
    _save_condition(condition)
    material.add_stimuli(condition)
    return condition


@transaction.atomic
def remove_condition(condition: Condition) -> None:
    material.lock_for_editing(condition.study, allow_listeners=True)
    condition.listeners.filter(stage=Listener.Stage.STOPPED).update(condition=None)
    if condition.listeners.exists():
        raise InputError(
            f"Condition “{condition}” has listeners and cannot be removed.", "heard", 409
        )
    erase_files(list(condition.stimuli.values_list("key", flat=True)))
    condition.delete()


def _get_file_stems(study: Study) -> dict[Recording, str]:
    """Return a unique file stem for each word: its own, plus its id on a collision."""
    stems = {
        word: re.sub(r"[^\w\-]", "_", PurePosixPath(word.name.replace("\\", "/")).stem)[:100]
        for word in study.recordings.filter(use__in=material.WORD_USES)
    }
    uses = Counter(map(fold_name, stems.values()))
    return {
        word: stem if uses[fold_name(stem)] == 1 else f"{stem}_{word.pk}"
        for word, stem in stems.items()
    }


def export_stimuli(condition: Condition, target: IO[bytes]) -> None:
    """Write a zip of the condition's stimuli, as 16-bit WAV at 16 kHz."""
    stems = _get_file_stems(condition.study)
    keys = get_stimulus_keys(condition)
    if not stems or any(word.pk not in keys for word in stems):
        raise InputError(f"The stimuli of “{condition}” are not all ready.", "not_ready", 409)
    with zipfile.ZipFile(target, "w") as archive:
        for word, stem in stems.items():
            samples = quantise_samples(load_audio(keys[word.pk]).resample(SAMPLE_RATE)) << 8
            wav = io.BytesIO()
            soundfile.write(wav, samples, SAMPLE_RATE, "PCM_16", format="WAV")
            archive.writestr(f"{stem}.wav", wav.getvalue())


def import_processed_stimuli(study: Study, name: str, upload: Upload) -> Condition:
    """Create the condition `name` from `upload`, which must have every exported stimulus."""
    stems = _get_file_stems(study)
    if not stems:
        raise InputError(f"Study {study.pk} has no word recordings. Add the words first.")
    by_stem: dict[str, list[Path]] = defaultdict(list)
    for file in upload.files:
        by_stem[fold_name(file.stem)].append(file)
    matches = {word: by_stem[fold_name(stem)] for word, stem in stems.items()}
    if missing := [f"{stems[word]}.wav" for word, files in matches.items() if not files]:
        raise InputError(
            f"The zip is missing {len(missing)} of {len(stems)} stimuli: "
            f"{format_truncated_list(missing)}"
        )
    if duplicates := [stems[word] for word, files in matches.items() if len(files) > 1]:
        raise InputError(f"The zip has more than one file for: {format_truncated_list(duplicates)}")
    condition = Condition(study=study, name=name, codec=Condition.Codec.EXTERNAL)
    stimuli = {
        files[0]: material.build_pending_stimulus(study, word, condition)
        for word, files in matches.items()
    }
    with material.store_bundles(study, stimuli):
        _save_condition(condition)
        Stimulus.objects.bulk_create(stimuli.values(), batch_size=500)
    return condition
