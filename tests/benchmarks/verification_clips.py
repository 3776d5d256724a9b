"""Real recordings and default panels for the verification benchmarks."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from collector.speech.audio.decoding import SAMPLE_RATE, Audio, decode_audio
from collector.speech.audio.voice_activity import find_speech
from collector.speech.decision.simulation import generate_room_noise
from collector.speech.recognisers.model_selection import get_default_recognisers, load_panel
from collector.speech.text.normalisation import Language
from prompts.packs import find_pack

LANGUAGE_NAMES = {
    "en": "English",
    "sv": "Swedish",
    "es": "Spanish",
    "fi": "Finnish",
    "fr": "French",
    "it": "Italian",
    "pl": "Polish",
    "ru": "Russian",
    "ar": "Arabic",
    "zh": "Chinese",
    "ja": "Japanese",
    "fa": "Persian",
    "tr": "Turkish",
    "cy": "Welsh",
}
LONG_CLIP_SECONDS = (55, 50, 40, 35)


@dataclass(frozen=True)
class Clip:
    corpus: str
    path: Path
    text: str
    speaker: str
    accent: str

    @property
    def language_code(self):
        return self.corpus[:2]

    @property
    def audio(self):
        return decode_audio(self.path).resample(SAMPLE_RATE)


def read_rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def read_clips(data, corpus, limit=None):
    """Return the clips of `corpus`, or `limit` of them at even intervals."""
    rows = read_rows(data / corpus / "manifest.tsv")
    if limit and limit < len(rows):
        rows = [rows[index * len(rows) // limit] for index in range(limit)]
    return [
        Clip(corpus, data / corpus / row["file"], row["text"], row["speaker"], row["accent"])
        for row in rows
    ]


def load_default_panel(code):
    """Return language `code`'s portable recognisers, for comparable results, and its `Language`."""
    pack = find_pack(code)
    language = pack.speech_language if pack else Language(code)
    return load_panel(get_default_recognisers(code), language).recognisers, language


def concatenate_audio(*parts):
    return Audio(np.concatenate(parts), SAMPLE_RATE)


def pad_audio(audio, random):
    """Pad both ends of `audio` with several seconds of background noise, as in game uploads."""
    before, after = (generate_room_noise(audio, random.uniform(2, 4), random) for _ in range(2))
    return concatenate_audio(before, audio.samples, after)


def build_long_clips(clips, random):
    """Yield recordings of 30 to 60 s, concatenated from consecutive `clips`, with their texts."""
    remaining_clips = iter(clips)
    for seconds in LONG_CLIP_SECONDS:
        parts, texts = [], []
        for clip in remaining_clips:
            audio = clip.audio
            speech = find_speech(audio)
            part = audio.crop(speech.start - 0.3, speech.end + 0.3).samples
            if sum(map(len, parts)) + len(part) > 59 * SAMPLE_RATE:
                continue
            parts += [part, generate_room_noise(audio, 0.2, random)]
            texts.append(clip.text)
            if sum(map(len, parts)) > seconds * SAMPLE_RATE:
                yield concatenate_audio(*parts), " ".join(texts)
                break
