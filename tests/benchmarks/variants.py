"""Measure variant selection: python -m tests.benchmarks.variants [--split tuning] [--clips N]

Each clip has two trials: one with the spoken word among the variants, and one without it. Real
clips are read sentences, in which one word becomes a variable whose distractors are the closest
word in the other sentences and a random one. Synthetic clips are single dialect words by eSpeak NG.
"""

import argparse
import random
import re
import subprocess
import time
from collections import Counter

from rapidfuzz import fuzz, process

from collector.speech.audio.decoding import decode_audio
from collector.speech.decision.panel_run import PanelRun, PromptRun
from collector.speech.decision.prompt_kinds import Name, Read
from collector.speech.recognisers.model_selection import load_panel
from collector.tables.manifests import read_manifest
from prompts.packs import read_pack
from tests.support import SHARED

DATASETS = {"tuning": "en-librispeech", "test": "en-commonvoice"}
VARIABLES = {
    "tuning": ["sofa settee couch", "trainers sneakers pumps daps", "splinter spelk spell shiver"],
    "test": [
        "roll bun cob bap barm batch teacake",
        "dinner tea supper",
        "alley ginnel snicket jitty twitten",
        "tag tig tiggy tick",
    ],
}
VOICES = ["en-gb", "en-us", "en-gb-scotland", "en-gb-x-rp", "en-gb-x-gbclan"]


def generate_real_trials(split, count, chance):
    """Yield (audio, spoken word, prompt with it, prompt without it) for the clips of `split`."""
    rows = read_manifest(SHARED / DATASETS[split] / "manifest.tsv").rows
    vocabulary = {word for row in rows for word in re.findall(r"\b[a-z]{4,}\b", row.text)}
    for row in chance.sample([row for row in rows if len(row.text) < 90], count):
        matches = list(re.finditer(r"(?<!\S)[a-z]{4,}(?![\w'’-])", row.text))
        if not matches:
            continue
        match = chance.choice(matches)
        others = sorted(vocabulary - set(re.findall(r"[a-z]+", row.text.lower())))
        closest = process.extractOne(match[0], others, scorer=fuzz.ratio)[0]
        rivals = [closest, chance.choice([word for word in others if word != closest])]
        before, after = row.text[: match.start()], row.text[match.end() :]
        prompts = [
            Read.parse(f"{before}{{{'|'.join(variants)}}}{after}")
            for variants in (chance.sample([match[0], *rivals], 3), rivals)
        ]
        yield decode_audio(row.path), match[0], *prompts


def generate_synthetic_trials(split, count, chance):
    variables = [variable.split() for variable in VARIABLES[split]]
    cases = [(v, word, voice) for v in variables for word in v for voice in VOICES]
    for variants, word, voice in chance.sample(cases, count):
        command = ["espeak-ng", "--stdout", "-s", "140", "-v", voice, word]
        audio = decode_audio(subprocess.run(command, capture_output=True, check=True).stdout)
        rivals = [variant for variant in variants if variant != word]
        yield audio, word, *(Name.parse("What is it?", "|".join(v)) for v in (variants, rivals))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=DATASETS, default="test")
    parser.add_argument("--clips", type=int, default=30, help="real ones, and as many synthetic")
    options = parser.parse_args()
    pack = read_pack("en")
    language = pack.speech_language
    recognisers = load_panel(pack.recognisers, language, size=pack.panel_size).recognisers
    print("| Speech | Clips | Variant chosen | Chosen correctly | Unlisted word forced |")
    print("|---|--:|--:|--:|--:|")
    sources = {"Real, read": generate_real_trials, "Synthetic, name": generate_synthetic_trials}
    for name, generate_trials in sources.items():
        counts = Counter()
        for audio, word, *prompts in generate_trials(
            options.split, options.clips, random.Random(0)
        ):
            run = PanelRun(recognisers, audio, language)
            listed, unlisted = (
                prompt.verify(PromptRun(run, prompt.text, "exact", None)).variants[0]
                for prompt in prompts
            )
            counts.update(
                clips=1, chosen=bool(listed), correct=int(listed == word), forced=bool(unlisted)
            )
        columns = (str(int(counts[key])) for key in ("clips", "chosen", "correct", "forced"))
        print(f"| {name} | {' | '.join(columns)} |")
    print(f"\n{time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    main()
