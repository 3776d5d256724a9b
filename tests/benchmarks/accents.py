"""Benchmark the accent measures: all-pairs speed, formant error and AUC on VCTK.

python -m tests.benchmarks.accents [speed] [formants] [vctk]
"""

import argparse
import csv
import subprocess
import sys
import time
from collections import defaultdict
from itertools import combinations, cycle, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from collector.speech.audio.decoding import Audio, decode_audio
from collector.tables.writing import write_csv
from tests.collector.speech.phonetics.synthesis import (
    degrade_audio,
    load_peterson_barney,
    save_audio,
    synthesise_vowel,
)
from tests.support import SHARED

VCTK = SHARED / "en-vctk"
LETTERS = ("--posterior-model", "facebook/wav2vec2-base-960h")
SIMILARITIES = ("f0_correlation", "voicing_f1")
PAIRWISE = (
    "formant_rmse", "formant_rmse_normalised", "letter_ppg_cosine", "letter_ppg_js", "mcd",
    "f0_rmse", *SIMILARITIES,
)  # fmt: skip


def run_command(*arguments):
    started = time.perf_counter()
    command = [sys.executable, Path(__file__).parents[2] / "manage.py", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - started


def read_rows(path, **options):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, **options))


def load_readings():
    by_sentence = defaultdict(list)
    for row in read_rows(VCTK / "manifest.tsv", delimiter="\t", quoting=csv.QUOTE_NONE):
        by_sentence[row["sentence"]].append(row)
    return by_sentence


def print_table(header, rows):
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, cells)), "|")
    print()


def measure_speed(directory, options):
    """Time all pairs of `options.readings` clips of one sentence, resampled to be distinct."""
    originals = load_readings()["024"]
    files, seconds = [], 0
    for number, row in zip(range(options.readings), cycle(originals), strict=False):
        audio = decode_audio(VCTK / row["file"])
        rate = round(audio.rate * (1 + 0.01 * (number // len(originals))))
        audio = Audio(audio.samples, rate).resample(audio.rate)
        files.append(save_audio(directory / f"{number}.flac", audio).name)
        seconds += audio.duration / options.readings
    pairs = [(*pair, originals[0]["text"]) for pair in combinations(files, 2)]
    write_csv(directory / "pairs.csv", ("reference", "candidate", "text"), pairs)
    runs = {
        "Formants, letter posteriorgrams, MCD and F0": (
            *LETTERS,
            "--only",
            "formants",
            "posteriors",
            "acoustics",
        ),
        "The same with WER and CER": LETTERS,
    }
    command = ("accent_metrics", directory / "pairs.csv", "--out", directory / "out")
    print_table(
        (f"{len(pairs):,} pairs of {len(files)} readings of {seconds:.1f} s", "Time", "Target"),
        [
            (name, f"{run_command(*command, *extra):.1f} s", "60 s for 100 readings")
            for name, extra in runs.items()
        ],
    )


def measure_formant_accuracy(directory, options):
    """Measure F1 and F2 error on `options.vowels` vowels synthesised from Peterson and Barney."""
    published = load_peterson_barney()
    chosen = np.random.default_rng(0).permutation(len(published))[: options.vowels]
    truth = {}
    for number, source in product(chosen, ("glottal", "klatt", "impulses", "additive", "room")):
        voice, word, f0, values = published[number]
        file = save_audio(
            directory / f"{source}-{number}.wav", synthesise_vowel(f0, values, voice, source=source)
        )
        truth[file.name] = (word, source, voice, values[:2])
    write_csv(directory / "words.csv", ("file", "text"), [(f, t[0]) for f, t in truth.items()])
    run_command("formants", directory / "words.csv", "--out", directory / "vowels.csv")
    found = {
        r["file"]: (float(r["f1"]), float(r["f2"])) for r in read_rows(directory / "vowels.csv")
    }
    errors = defaultdict(list)
    for file, (_, source, voice, values) in truth.items():
        errors[source, "mwc".index(voice)].append(
            abs(np.divide(found.get(file, (0, 0)), values) - 1)
        )
    print_table(
        ("Source", "Voices", "Vowels", "Median error, F1", "F2", "Within 5%, F1", "F2"),
        [
            [source, ("men", "women", "children")[voice], len(each)]
            + [f"{error:.1%}" for error in np.median(each, axis=0)]
            + [f"{share:.0%}" for share in (np.array(each) < 0.05).mean(axis=0)]
            for (source, voice), each in sorted(errors.items())
        ],
    )


def measure_vctk_separation(directory, options):
    """Compare each VCTK clip with its degraded copy and with other speakers of the same text."""
    sentences = [s for s in load_readings().values() if len(s) > 1][-options.sentences :]
    pairs, who = [], {}
    for rows in sentences:
        who |= {str(VCTK / row["file"]): row for row in rows}
        files = [str(VCTK / row["file"]) for row in rows]
        copies = [
            save_audio(directory / Path(file).name, degrade_audio(decode_audio(Path(file))))
            for file in files
        ]
        for pair in (*combinations(files, 2), *zip(files, copies, strict=True)):
            pairs.append((*pair, rows[0]["text"]))
    write_csv(directory / "pairs.csv", ("reference", "candidate", "text"), pairs)
    run_command("accent_metrics", directory / "pairs.csv", "--out", directory / "out", *LETTERS)
    results = read_rows(directory / "out" / "metrics.csv")
    groupings = {
        "Same accent": lambda a, b: a["accent"] == b["accent"],
        "Same accent, same gender only": lambda a, b: (
            a["accent"] == b["accent"] if a["gender"] == b["gender"] else None
        ),
        "Both from England": lambda a, b: {2: True, 1: False}.get(
            sum(r["accent"].startswith("English") for r in (a, b))
        ),
        "Same gender": lambda a, b: a["gender"] == b["gender"],
    }
    lines = []
    for measure in (*PAIRWISE, "wer", "cer"):
        sign = -1 if measure in SIMILARITIES else 1
        values = [
            (r["reference"], r["candidate"], sign * float(r[measure]))
            for r in results
            if r[measure]
        ]
        others = [(who[a], who[b], value) for a, b, value in values if b in who]
        copies = {a: value for a, b, value in values if b not in who}
        nearest = sum(
            all(own < value for a, b, value in others if who[file] in (a, b))
            for file, own in copies.items()
        )
        found = [_compute_auc(others, alike) for alike in groupings.values()]
        own = f"{nearest} of {len(who)}" if measure in PAIRWISE else "–"
        lines.append([measure, own, *(f"{area:.2f}" for area, _, _ in found)])
    lines.append(["pairs, alike / unlike", "", *(f"{a} / {b}" for _, a, b in found)])
    print_table(("Measure", "Nearest to its own copy (target: all)", *groupings), lines)


def _compute_auc(pairs, alike):
    """Return the within-sentence AUC of `pairs` for the predicate `alike`, and class sizes."""
    groups = defaultdict(lambda: defaultdict(list))
    for a, b, value in pairs:
        groups[a["sentence"]][alike(a, b)].append(value)
    used = [group for group in groups.values() if group[True] and group[False]]
    wins = [(x < y) + (x == y) / 2 for group in used for x, y in product(group[True], group[False])]
    counts = (sum(len(group[side]) for group in used) for side in (True, False))
    return np.mean(wins) if wins else np.nan, *counts


def main():
    parts = {
        "speed": measure_speed,
        "formants": measure_formant_accuracy,
        "vctk": measure_vctk_separation,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="default: speed")
    parser.add_argument("--readings", type=int, default=100, help="for speed")
    parser.add_argument("--vowels", type=int, default=1520, help="for formants")
    parser.add_argument("--sentences", type=int, default=10, help="for vctk")
    options = parser.parse_args()
    for part in options.parts or ["speed"]:
        with TemporaryDirectory() as directory:
            parts[part](Path(directory), options)


if __name__ == "__main__":
    main()
