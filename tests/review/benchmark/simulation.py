"""Simulated contributors and models with known error effects."""

import csv
import random
from collections import defaultdict

from prompts.packs import read_pack
from review.benchmark.analysis.inputs import BenchmarkClip, Corpus, Location, ModelOutput

PACK = read_pack("sv")
# Name: latitude, longitude.
AREAS = {
    "South": (55.9, 13.5),
    "West": (57.9, 12.6),
    "Capital": (59.4, 17.6),
    "Dales": (61.0, 14.8),
    "North": (63.9, 19.8),
}
# What one model in three writes its own way, as Whisper does.
RESPELT = {"en": "1", "två": "2", "tre": "3", "sju": "7", "mig": "mej", "sedan": "sen"}


def load_prompts_by_tier():
    tiers = defaultdict(list)
    with (PACK.directory / "prompts.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            tiers[int(row["tier"])].append(row["text"])
    return tiers


def simulate_benchmark(contributors, models, *, effects=None, hard_prompts_in=None, seed=0):
    """Simulate three clips per contributor, and each model's transcripts.

    The word error probability is a product of model, contributor, tier, prompt and area factors.
    The area `hard_prompts_in` mostly draws prompts with twice the error probability.
    """
    rng = random.Random(seed)
    tiers = load_prompts_by_tier()
    clips, probabilities = [], []
    for index in range(contributors):
        area = list(AREAS)[index % len(AREAS)]
        north, east = AREAS[area]
        location = Location(area, rng.gauss(north, 0.3), rng.gauss(east, 0.5))
        speaker_effect = rng.gammavariate(6, 1 / 6) * (effects or {}).get(area, 1)
        for tier, prompts in tiers.items():
            hard = rng.random() < (0.9 if area == hard_prompts_in else 0.3)
            text = rng.choice(prompts[hard::2])
            clips.append(
                BenchmarkClip(
                    id=f"{index:06}_{tier}",
                    text=text,
                    duration=10.0,
                    speaker=f"{index:06}",
                    tier=tier,
                    clean=rng.random() > 0.04,
                    region=area,
                    location=location,
                )
            )
            probabilities.append(speaker_effect * (0.6 + 0.2 * tier) * (1.4 if hard else 0.7))
    outputs = []
    for index in range(models):
        rate = 0.05 + 0.15 * index / max(1, models - 1)
        pairs = zip(clips, probabilities, strict=True)
        texts = {
            clip.id: _simulate_transcript(clip.text, rate * probability, index, rng)
            for clip, probability in pairs
        }
        outputs.append(
            ModelOutput(f"model-{index + 1}", texts, dict.fromkeys(texts, 1 / rate / 20))
        )
    corpus = Corpus(
        "Simulation",
        PACK.speech_language,
        clips,
        "1.0",
        country="SE",
        areas=list(AREAS),
        panel=["model-1"],
    )
    return corpus, outputs


def _simulate_transcript(text, probability, model, rng):
    words = []
    for word in text.split():
        sample = rng.random() / probability
        if sample < 0.7:
            position = rng.randrange(len(word))
            words.append(word[:position] + rng.choice("qxz") + word[position + 1 :])
        elif sample < 0.85:
            words += [word, "eh"]
        elif sample >= 1:
            words.append(RESPELT.get(word, word) if model % 3 == 2 else word)
    transcript = " ".join(words)
    return transcript.lower().rstrip(".") if model % 3 == 1 else transcript
