"""Demonstration studies of both kinds, with speech synthesised by espeak-ng."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from collector.errors import InputError
from collector.studies.models import Condition, Study
from collector.tables.writing import encode_csv
from review.studies import lifecycle
from review.studies.drt import conditions, designs, hearing
from review.studies.uploads import Upload
from review.studies.xab import comparisons

# The word that has the feature, the word that lacks it, the feature, and their phonemes in SAMPA.
PAIRS = [
    ("goat", "coat", "voicing", "g", "k"),
    ("vine", "fine", "voicing", "v", "f"),
    ("mail", "bail", "nasality", "m", "b"),
    ("nice", "dice", "nasality", "n", "d"),
    ("ship", "chip", "sustention", "S", "tS"),
    ("fork", "pork", "sustention", "f", "p"),
    ("sink", "think", "sibilation", "s", "T"),
    ("jet", "get", "sibilation", "dZ", "g"),
    ("pin", "tin", "graveness", "p", "t"),
    ("map", "nap", "graveness", "m", "n"),
    ("key", "tea", "compactness", "k", "t"),
    ("gate", "date", "compactness", "g", "d"),
]
# Voice, gender, region.
SPEAKERS = [("en-gb+f3", "female", "British"), ("en-us+m3", "male", "American")]
# 0 and 7 are omitted: their two syllables would identify them.
DIGITS = "12345689"
SENTENCES = [
    "The girl heard a bird in the garden.",
    "Her father took a bath after the dance.",
    "Put the good book down on the floor.",
    "We cannot go home without more water.",
]
REFERENCE = "en-gb-scotland+f3"
SYSTEMS = {"Scottish voice": "en-gb-scotland+m3", "American voice": "en-us+m3"}
# A demo admits listeners of any language and country.
WAIVED_RULES = ["first_language", "residence"]


def synthesise_speech(text: str, voice: str, path: Path) -> None:
    program = shutil.which("espeak-ng")
    if program is None:
        raise InputError(
            "The demos are spoken by espeak-ng, which is not on PATH. Install it, for example "
            "with `apt install espeak-ng` or `brew install espeak-ng`."
        )
    command = [program, "-v", voice, "-s", "150", "-w", str(path), "--stdin"]
    process = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if process.returncode:
        raise InputError(f"espeak-ng failed with the voice {voice}: {process.stderr.strip()}")


@contextmanager
def _synthesise_upload(
    speech: dict[str, tuple[str, str]], rows: list[dict[str, str]]
) -> Iterator[Upload]:
    """Yield an upload of `speech` (file name to text and voice) with a table of `rows`."""
    with TemporaryDirectory() as name:
        directory = Path(name).resolve()
        for file, (text, voice) in speech.items():
            synthesise_speech(text, voice, directory / file)
        table = encode_csv(list(rows[0]), [list(row.values()) for row in rows]) if rows else None
        yield Upload(directory, sorted(directory.iterdir()), ("demo.csv", table) if table else None)


def _create_demo_study(kind: str, **settings: object) -> Study:
    study = Study(kind=kind, language="en", synthetic=True, waived=WAIVED_RULES, **settings)
    study.title = f"Demo: {study.get_kind_display().lower()} (synthesised speech)"
    return lifecycle.create_study(study)


def create_drt_demo() -> Study:
    speech, rows = {}, []
    for (present, absent, feature, *phonemes), speaker in product(PAIRS, SPEAKERS):
        voice, gender, region = speaker
        sides = zip((present, absent), (absent, present), ("present", "absent"), strict=True)
        for (word, other, state), phoneme in zip(sides, phonemes, strict=True):
            file = f"{word}_{gender}.wav"
            speech[file] = word, voice
            rows.append(
                {"filename": file, "target": word, "alternative": other, "feature": feature}
                | {"state": state, "phoneme": phoneme, "gender": gender, "region": region}
            )
    digits = {f"{digit}.wav": (digit, "en-us+m3") for digit in DIGITS}
    with _synthesise_upload(speech, rows) as words, _synthesise_upload(digits, []) as spoken_digits:
        study = _create_demo_study(
            Study.Kind.DRT,
            practice_items=4,
            validation_items=10,
            hearing_triplets=3,
            hearing_pass_mark=2,
            hearing_snrs=[8, 4, 0],
        )
        designs.import_design(study, words, prepared=False)
        hearing.import_digits(study, spoken_digits)
    conditions.add_condition(Condition(study=study, codec=Condition.Codec.PCMU, snr=5))
    return study


def create_xab_demo() -> Study:
    speech: dict[str, tuple[str, str]] = {}
    rows = []
    (system_a, voice_a), (system_b, voice_b) = SYSTEMS.items()
    for number, text in enumerate(SENTENCES, start=1):
        voices = {"x": REFERENCE, "a": voice_a, "b": voice_b}
        files = {side: f"{number}{side}.wav" for side in voices}
        speech |= {files[side]: (text, voice) for side, voice in voices.items()}
        rows.append(files | {"text": text, "system_a": system_a, "system_b": system_b})
    with _synthesise_upload(speech, rows) as upload:
        study = _create_demo_study(
            Study.Kind.XAB,
            attention_checks=1,
            accepted_origins="Scotland\nScottish\nScots\nEdinburgh\nGlasgow",
        )
        comparisons.import_comparisons(study, upload)
    return study
