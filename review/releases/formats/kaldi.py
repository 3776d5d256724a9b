"""Kaldi data directories, beside NeMo's manifests, which have the remaining columns.

The audio is WAV, because Kaldi reads FLAC only through a shell command in `wav.scp`.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from io import BytesIO

import soundfile

from review.releases.formats.jsonl import NEMO, get_audio_path, write_nemo_tables
from review.releases.formats.rows import EncodedClips, OutputTarget, Row, group_by_subset


def write_audio(target: OutputTarget, batch_index: int, clips: EncodedClips) -> None:
    for row, flac in clips:
        with soundfile.SoundFile(BytesIO(flac)) as source:
            path = target.prepare_path(get_audio_path(target, row))
            soundfile.write(path, source.read(dtype="int32"), source.samplerate, source.subtype)


def write_tables(target: OutputTarget, rows: Iterable[Row]) -> None:
    rows = list(rows)
    write_nemo_tables(target, rows)
    for (configuration, split), subset in group_by_subset(rows).items():
        for name, table in _build_tables(target, subset).items():
            path = target.prepare_path(f"data/{target.language}-{configuration}-{split}/{name}")
            # Kaldi requires C-locale order, which for ASCII keys is Python's order.
            lines = (f"{key} {table[key]}\n" for key in sorted(table))
            path.write_text("".join(lines), encoding="utf-8", newline="\n")


def _build_tables(target: OutputTarget, rows: Sequence[Row]) -> dict[str, Mapping[str, object]]:
    # The speaker prefix makes the order by utterance and the order by speaker agree.
    utterances = {f"{row.speaker}-{row.id}": row for row in rows}
    speaker_keys = defaultdict(list)
    for key in sorted(utterances):
        speaker_keys[utterances[key].speaker].append(key)
    durations = {key: row.duration for key, row in utterances.items()}
    return {
        "wav.scp": {key: get_audio_path(target, row) for key, row in utterances.items()},
        "text": {key: " ".join(row.text.split()) for key, row in utterances.items()},
        "utt2spk": {key: row.speaker for key, row in utterances.items()},
        "spk2utt": {speaker: " ".join(keys) for speaker, keys in speaker_keys.items()},
        "utt2lang": dict.fromkeys(utterances, target.language),
        "utt2dur": durations,
        "reco2dur": durations,
    }


KALDI = replace(
    NEMO,
    name="kaldi",
    label="Kaldi",
    write_audio=write_audio,
    write_tables=write_tables,
    audio_codec="WAV",
    usage="""\
from lhotse import load_kaldi_data_dir

# The paths in wav.scp are relative to this directory, so run from here.
recordings, supervisions, _ = load_kaldi_data_dir(
    "data/{language}-{configuration}-{split}", sampling_rate=16000
)""",
)
