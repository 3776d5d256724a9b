"""Factories for small studies with tone stimuli, and simulated listeners."""

import io
import random
import zipfile
from datetime import timedelta
from itertools import product

import numpy as np
import soundfile
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from collector.studies import sessions
from collector.studies.models import Condition, Listener, Study, Trial
from collector.tables.writing import encode_csv
from review.studies import lifecycle
from review.studies.drt import conditions, designs, hearing
from review.studies.uploads import extract_upload
from review.studies.xab import comparisons
from tests.support.corpus import run_jobs

ELIGIBLE_ANSWERS = {
    "first_language": "en",
    "residence": "GB",
    "hearing_loss": False,
    "dyslexia": False,
    "headphones": True,
    "quiet": True,
    "age": 34,
    "gender": "female",
}
TEXT = "A bird in the bath."


def make_tone(hertz=300, seconds=0.2, level=0.2, rate=16_000, silence=0.1):
    wave = level * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)
    return np.pad(wave, round(silence * rate)).astype(np.float32)


def encode_wav(samples, rate=16_000):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, "PCM_16", format="WAV")
    return file.getvalue()


def encode_table(rows):
    return encode_csv(list(rows[0]), [row.values() for row in rows])


def make_zip(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return SimpleUploadedFile("audio.zip", file.getvalue())


def make_upload(files):
    return extract_upload(make_zip(files), None)


def make_design_files(pairs=4):
    """Return a table and its audio: each word by a woman (North) and a man (South)."""
    rows = [
        {
            "filename": f"{word}{pair}_{gender}.wav",
            "target": f"{word}{pair}",
            "alternative": f"{other}{pair}",
            "gender": gender,
            "region": region,
            "feature": ("voicing", "nasality")[pair % 2],
            "phoneme": word[0],
        }
        for pair, (word, other), (gender, region) in product(
            range(pairs), [("bat", "pat"), ("pat", "bat")], [("female", "North"), ("male", "South")]
        )
    ]
    audio = {row["filename"]: encode_wav(make_tone(200 + 7 * n)) for n, row in enumerate(rows)}
    return {"test_design.csv": encode_table(rows), **audio}


def make_triplet_files():
    key = [{"file": f"s{n}.wav", "answer": f"{n}46"} for n in range(3)]
    return {
        "key.csv": encode_table(key),
        **{row["file"]: encode_wav(make_tone(500)) for row in key},
    }


def make_xab_files(count=4):
    rows = [
        {side: f"{side}/{n}.wav" for side in "xab"}
        | {"text": TEXT, "system_a": "copy", "system_b": "tts"}
        for n in range(count)
    ]
    audio = {row[side]: encode_wav(make_tone(200 + ord(side))) for row in rows for side in "xab"}
    return {"trials.csv": encode_table(rows), **audio}


def create_study(kind="drt", **settings):
    return lifecycle.create_study(
        Study(**{"kind": kind, "title": "A study", "language": "en"} | settings)
    )


def create_open_drt_study(pairs=4, codecs=(), **settings):
    """Create an open DRT study with four blocks, in wideband and `codecs`."""
    small = {"practice_items": 1, "validation_items": 5, "hearing_triplets": 0}
    study = create_study(**small | settings)
    with make_upload(make_design_files(pairs)) as files:
        designs.import_design(study, files, prepared=True)
    if study.hearing_triplets:
        with make_upload(make_triplet_files()) as files:
            hearing.import_triplets(study, files)
    for codec in codecs:
        conditions.add_condition(Condition(study=study, name=codec, codec=codec))
    run_jobs()
    lifecycle.open_study(study)
    return study


def create_open_xab_study(count=4, **settings):
    study = create_study("xab", **{"accepted_origins": "Scotland\nScottish"} | settings)
    with make_upload(make_xab_files(count)) as files:
        comparisons.import_comparisons(study, files)
    run_jobs()
    lifecycle.open_study(study)
    return study


def admit_listener(study, referral=None, **answers):
    listener, _ = sessions.start_session(study, referral or sessions.Referral())
    return sessions.answer_questionnaire(listener, ELIGIBLE_ANSWERS | answers)


def backdate_trial(listener):
    earlier = timezone.now() - timedelta(minutes=1)
    Listener.objects.filter(pk=listener.pk).update(trial_started=earlier)


def answer_correctly(trial):
    """Return the correct response, or for an XAB test trial the side of the table's `a`."""
    if trial.role == "origin":
        return "somewhere in Scotland"
    return trial.expected or str(int(trial.flipped))


def answer_incorrectly(trial):
    return {"hearing": "999", "origin": "Texas"}.get(trial.role) or str(int(not trial.flipped))


def make_responder(accuracy, rng: random.Random):
    """Return a responder that is correct with probability `accuracy(trial)`."""
    return lambda trial: (
        answer_correctly if rng.random() < accuracy(trial) else answer_incorrectly
    )(trial)


def make_failing_responder(role):
    return lambda trial: (answer_incorrectly if trial.role == role else answer_correctly)(trial)


def answer_next_trial(listener, respond=answer_correctly):
    trial = sessions.get_pending_trials(listener).first()
    for number in range(len(trial.sounds)):
        sessions.fetch_sound(listener, trial.position, number)
    backdate_trial(listener)
    plays = [1] * len(trial.sounds)
    return sessions.submit_answer(
        listener, trial.position, respond(trial), plays=plays, highlights=[[3, 5]]
    )


def complete_session(study, respond=answer_correctly, referral=None, **answers):
    """Admit a listener and submit every answer through `sessions`."""
    listener = admit_listener(study, referral, **answers)
    while listener.stage == "trials":
        listener = answer_next_trial(listener, respond)
    return listener


def complete_session_in_bulk(study, respond=answer_correctly):
    """Admit a listener, write all answers directly to the database, and finish the session."""
    listener = admit_listener(study)
    outcomes = {}
    for trial in listener.trials.select_related("item__recording", "listener__condition"):
        response = respond(trial)
        correct = response == trial.expected if trial.expected else None
        outcomes.setdefault((response, correct), []).append(trial.pk)
    for (response, correct), ids in outcomes.items():
        Trial.objects.filter(pk__in=ids).update(
            response=response, correct=correct, answered=timezone.now()
        )
    return sessions.finish_if_complete(listener)
