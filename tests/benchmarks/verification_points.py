"""Accuracy benchmarks for the validity check that awards points, and for long-clip transcripts."""

from random import Random

import jiwer

from collector.parallel import map_in_threads
from collector.speech.decision.panel_run import PanelRun
from collector.speech.text.normalisation import normalise_text
from tests.benchmarks.verification_accuracy import format_rate, format_table
from tests.benchmarks.verification_clips import (
    LANGUAGE_NAMES,
    build_long_clips,
    load_default_panel,
    read_clips,
)

CLIP_LIMITS = {
    "en-commonvoice": None,
    "sv-commonvoice": None,
    "en-librispeech": 30,
    "en-vctk": 30,
    "en-learners": None,
}
OTHER_PROMPT_COUNT = 3


def report_points(data, limit):
    def measure_clip(clip):
        (recogniser, *_), language = load_default_panel(clip.language_code)
        other_texts = sorted({other.text for other in read_clips(data, clip.corpus)} - {clip.text})
        sample = Random(clip.path.name).sample(other_texts, OTHER_PROMPT_COUNT)
        run = PanelRun([recogniser], clip.audio, language)
        is_denied = not run.recognise(recogniser, clip.text).attempted
        return is_denied, [run.recognise(recogniser, text).points > 0 for text in sample]

    clips = [
        clip
        for corpus, default_limit in CLIP_LIMITS.items()
        for clip in read_clips(data, corpus, limit or default_limit)
    ]
    denied, rewarded = zip(*map_in_threads(measure_clip, clips), strict=True)
    rows = {
        "A different sentence earns points": [flag for flags in rewarded for flag in flags],
        "A true reading is taken for a different sentence": denied,
    }
    return format_table(
        ("Points", "n", "Rate"),
        [(label, len(flags), format_rate(flags)) for label, flags in rows.items()],
    )


def report_long_clips(data):
    rows = []
    for corpus in ("en-librispeech", "sv-commonvoice"):
        recognisers, language = load_default_panel(corpus[:2])
        durations, texts, transcripts, complete_count = [], [], [], 0
        for audio, text in build_long_clips(read_clips(data, corpus), Random(corpus)):
            result = PanelRun(recognisers, audio, language).verify(text, "exact", None)
            durations.append(f"{audio.duration:.0f}")
            texts.append(normalise_text(text))
            transcripts.append(normalise_text(result.heard[recognisers[0].name]))
            complete_count += result.words[-1].end > audio.duration - 2
        word_error_rate = f"{jiwer.wer(texts, transcripts):.1%}"
        rows.append(
            (LANGUAGE_NAMES[corpus[:2]], ", ".join(durations), word_error_rate, complete_count)
        )
    header = ("Clips of 30 to 60 s", "Seconds", "WER, first model", "Aligned to the end")
    return format_table(header, rows)
