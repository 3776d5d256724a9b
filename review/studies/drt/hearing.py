"""Digit triplets for the hearing screen: imported with an answer key, or built from digits."""

import random
import re
from pathlib import Path

from django.db import transaction

from collector.errors import InputError
from collector.studies.models import Recording, Study
from collector.studies.models.material import TRIPLET_USES
from collector.tables.reading import TableError
from review.studies import material
from review.studies.uploads import RowErrors, Upload

USES = (*TRIPLET_USES, Recording.Use.DIGIT)
KEY_ALIASES = {
    "file": ("hearing_test_url", "filename", "url", "path"),
    "answer": ("hearing_test_ans", "digits", "triplet", "key"),
}
MIN_DIGIT_COUNT = 4
# Large enough that answers shared between listeners rarely apply.
MIN_TRIPLET_COUNT = 30


def import_triplets(study: Study, upload: Upload) -> int:
    table = upload.read_table(
        default_name="general", required=("file", "answer"), optional=("snr",), aliases=KEY_ALIASES
    )
    batch, errors = material.RecordingBatch(study), RowErrors(table)
    for row in table:
        # The P.808 toolkit's table holds its other tests in the same rows.
        if not row["file"] and not row["answer"]:
            continue
        with errors.catch_errors(row):
            # That table has URLs. Only the file name is used, and nothing is fetched.
            name = row["file"].rpartition("/")[2] if "://" in row["file"] else row["file"]
            batch.add_recording(
                upload.resolve_file(name),
                Recording.Use.TRIPLET,
                name,
                digits=_parse_answer(row["answer"]),
                snr=row.parse_number("snr") if row["snr"] else None,
            )
    errors.raise_if_any()
    with material.replace_recordings(batch, USES):
        return len(batch.entries)


def _parse_answer(cell: str) -> str:
    digits = re.sub(r"[\s,\-]", "", re.sub(r"^(\d{2,3})[.,]0+$", r"\1", cell))
    if not re.fullmatch(r"[0-9]{3}", digits):
        hint = " A spreadsheet may have dropped a leading 0." if len(digits) == 2 else ""
        raise TableError(f"the answer “{cell}” is not three digits.{hint}")
    return digits


def import_digits(study: Study, upload: Upload) -> int:
    """Import one recording per digit, named like `7.wav`, and return the triplet count."""
    files: dict[str, Path] = {}
    for file in sorted(set(upload.files) - set(upload.tables)):
        named = re.findall(r"(?<![0-9])[0-9](?![0-9])", file.stem)
        if len(named) != 1:
            raise InputError(f"{file.name} is not named after one digit, as 7.wav is.")
        if files.setdefault(named[0], file) != file:
            raise InputError(f"{files[named[0]].name} and {file.name} are the same digit.")
    if len(files) < MIN_DIGIT_COUNT:
        raise InputError(f"Triplets need recordings of at least {MIN_DIGIT_COUNT} digits.")
    batch = material.RecordingBatch(study)
    for digit, file in files.items():
        batch.add_recording(file, Recording.Use.DIGIT, file.name, digits=digit)
    count = _add_triplets(batch, list(files))
    with material.replace_recordings(batch, USES):
        return count


@transaction.atomic
def rebuild_triplets(study: Study) -> None:
    """Rebuild the triplets at `study.hearing_snrs`, unless they were imported ready-made."""
    recordings = study.recordings.filter(use=Recording.Use.DIGIT)
    if digits := list(recordings.values_list("digits", flat=True)):
        batch = material.RecordingBatch(study)
        _add_triplets(batch, digits)
        with material.replace_recordings(batch, [Recording.Use.BUILT_TRIPLET]):
            return


def _add_triplets(batch: material.RecordingBatch, digits: list[str]) -> int:
    snrs = batch.study.hearing_snrs
    levels = snrs * -(-MIN_TRIPLET_COUNT // len(snrs))
    for number, snr in enumerate(levels, start=1):
        triplet = "".join(random.sample(digits, 3))
        batch.add_recording(
            None, Recording.Use.BUILT_TRIPLET, f"triplet {number}", digits=triplet, snr=snr
        )
    return len(levels)
