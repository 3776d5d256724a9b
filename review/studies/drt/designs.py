"""Import of a pre-recorded rhyme test in the format of Cisco's `test_design.csv`."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from collector.studies.models import Item, Recording, Study
from collector.tables.reading import Row, TableError, normalise_key
from review.studies import material
from review.studies.drt.blocks import WordRecording, make_blocks
from review.studies.uploads import (
    RowErrors,
    SourceResolver,
    Upload,
    format_truncated_list,
    parse_gender,
    parse_text,
)

REQUIRED = ("filename", "target", "alternative")
OPTIONAL = (
    *("latin_target", "latin_alternative", "speaker_id", "gender", "region", "block", "feature"),
    *("state", "phoneme", "alternative_phoneme", "location"),
)
ALIASES = {
    "filename": ("file", "path", "clip", "audio"),
    "speaker_id": ("speaker",),
    "region": ("dialect", "accent", "country"),
    "phoneme": ("target_consonant_SAMPA", "target_phoneme"),
    "alternative_phoneme": ("alternative_consonant_SAMPA",),
}
MAX_BLOCK = 1000
MAX_RECORDINGS_PER_WORD = 50


def import_design(study: Study, upload: Upload, *, prepared: bool, keep_blocks: bool = True) -> int:
    """Replace the items of `study` with those in `upload`, and return the item count."""
    table = upload.read_table(
        default_name="test_design", required=REQUIRED, optional=OPTIONAL, aliases=ALIASES
    )
    resolver = SourceResolver(upload, (row["filename"] for row in table))
    batch, errors = material.RecordingBatch(study), RowErrors(table)
    keep_blocks = keep_blocks and any(row["block"] for row in table)
    items: dict[tuple[int, str], Item] = {}
    for row in table:
        with errors.catch_errors(row):
            source = resolver.resolve_cell(row["filename"])
            recording = batch.add_recording(
                source,
                # A clip is an unprocessed master.
                Recording.Use.PREPARED
                if prepared and isinstance(source, Path)
                else Recording.Use.WORD,
                row["filename"],
                speaker=parse_text(row, "speaker_id"),
                gender=parse_gender(row["gender"]),
                region=parse_text(row, "region", max_length=200),
            )
            parsed = _parse_item(row, study, recording)
            item = items.setdefault((id(recording), parsed.alternative), parsed)
            if item.target != parsed.target:
                raise TableError(f"{row['filename']} is “{item.target}” on an earlier line.")
            if keep_blocks:
                item.blocks = sorted({*item.blocks, _parse_block(row)})
    errors.raise_if_any()
    save_items(batch, list(items.values()), keep_blocks=keep_blocks)
    return len(items)


def _parse_block(row: Row) -> int:
    number = row.parse_number("block")
    if not number.is_integer() or not 0 <= number <= MAX_BLOCK:
        raise TableError(f"block “{row['block']}” is not an integer up to {MAX_BLOCK}.")
    return int(number)


def _parse_phoneme(row: Row, column: str) -> str:
    """Return `row[column]` without a trailing ".0" (Mandarin tones), keeping SAMPA's case."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", parse_text(row, column))


def _parse_item(row: Row, study: Study, recording: Recording) -> Item:
    target, alternative = (parse_text(row, column, required=True) for column in REQUIRED[1:])
    if target == alternative:
        raise TableError(f"the target and the alternative are both “{target}”.")
    return Item(
        study=study,
        recording=recording,
        target=target,
        alternative=alternative,
        latin_target=parse_text(row, "latin_target"),
        latin_alternative=parse_text(row, "latin_alternative"),
        feature=parse_text(row, "feature").lower().rstrip("."),
        state=normalise_key(parse_text(row, "state")).rstrip("."),
        phoneme=_parse_phoneme(row, "phoneme"),
        alternative_phoneme=_parse_phoneme(row, "alternative_phoneme"),
        location=parse_text(row, "location").lower(),
    )


def save_items(
    batch: material.RecordingBatch, items: Sequence[Item], *, keep_blocks: bool = False
) -> None:
    if not keep_blocks:
        _assign_blocks(items)
    with material.replace_recordings(batch, material.WORD_USES):
        Item.objects.bulk_create(items, batch_size=500)


def _assign_blocks(items: Sequence[Item]) -> None:
    counts = Counter((item.target, item.alternative) for item in items)
    if unpaired := [
        f"“{alternative}” (with “{target}”)"
        for target, alternative in counts
        if not counts[alternative, target]
    ]:
        raise TableError(
            f"Blocks need both words of a pair, but these have no recording: "
            f"{format_truncated_list(unpaired)}"
        )
    [((word, _), count)] = counts.most_common(1)
    if count > MAX_RECORDINGS_PER_WORD:
        raise TableError(
            f"“{word}” has {count} recordings; the maximum is {MAX_RECORDINGS_PER_WORD}."
        )
    # Without a `state`, the alphabetically first word counts as having the feature.
    present: dict[frozenset[str], str] = {}
    recordings = []
    for item in items:
        pair = frozenset((item.target, item.alternative))
        stated = {"present": item.target, "absent": item.alternative}.get(item.state, min(pair))
        has_feature = present.setdefault(pair, stated) == item.target
        recordings.append(
            WordRecording(item, pair, item.feature, has_feature, item.recording.gender)
        )
    for number, block in enumerate(make_blocks(recordings, random.Random(0)), start=1):
        for recording in block:
            recording.item.blocks.append(number)
