"""Time a rhyme test's preparation: python -m tests.benchmarks.stimuli [--pairs N]"""

import argparse
import os
import random
import time
from itertools import product

import django
import numpy as np


def make_recordings(pairs):
    """Generate six synthesised 48 kHz takes, with low noise, per word of `pairs` word pairs."""
    from collector.speech.audio.decoding import decode_audio
    from tests.collector.studies.factories import encode_table, encode_wav
    from tests.support.corpus import PROMPTS
    from tests.support.voice import synthesise_wav

    rate, rng = 48_000, np.random.default_rng(0)
    speech = decode_audio(synthesise_wav(PROMPTS[2])).resample(rate).samples[rate // 2 : -rate // 2]
    rows, files = [], {}
    for pair, (word, other), take in product(range(pairs), ["bp", "pb"], range(6)):
        name, start = f"{word}{pair}_{take}.wav", rng.integers(len(speech) - rate)
        samples = np.pad(speech[start : start + rate * 6 // 10], rate * 4 // 10)
        files[name] = encode_wav(samples + 0.001 * rng.standard_normal(len(samples)), rate)
        rows.append(
            {"filename": name, "target": f"{word}{pair}", "alternative": f"{other}{pair}"}
            | {"gender": "fm"[take % 2], "feature": f"feature {pair % 6}", "phoneme": word}
        )
    return files | {"test_design.csv": encode_table(rows)}


def time_function(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=96, help="12 recordings each")
    parser.add_argument("--listeners", type=int, default=120, help="simulated, for the report")
    options = parser.parse_args()
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()

    from collector import database
    from collector.studies.models import Condition
    from collector.tables.writing import encode_csv
    from review.studies import exports, lifecycle
    from review.studies.drt import conditions, designs
    from review.studies.drt.report import render_report
    from review.studies.stimuli import get_stimuli
    from review.studies.uploads import extract_upload
    from tests.collector.studies import factories
    from tests.support.corpus import run_jobs

    database.set_up(with_packs=False)
    study = factories.create_study(hearing_triplets=0)
    study.conditions.all().delete()
    conditions.add_condition(Condition(study=study, codec="pcmu", snr=5))
    conditions.add_condition(Condition(study=study, codec="opus", kbps=12))
    archive = factories.make_zip(make_recordings(options.pairs))

    def take_upload():
        with extract_upload(archive, None) as upload:
            designs.import_design(study, upload, prepared=False)

    importing, preparing = time_function(take_upload), time_function(run_jobs)
    lifecycle.open_study(study)
    rng = random.Random(0)
    respond = factories.make_responder(lambda trial: 0.9 if trial.role == "test" else 1, rng)
    for _ in range(options.listeners):
        factories.complete_session_in_bulk(study, respond)

    print(
        f"{study.recordings.count():,} raw recordings, prepared and then put through noise with "
        f"PCMU and through Opus: {get_stimuli(study).count():,} files\n"
    )
    print("| Step | Seconds |\n|---|---|")
    print(f"| Unpack, check, make blocks and store the upload | {importing:.1f} |")
    print(f"| Make the stimuli | {preparing:.1f} |")
    print(f"| Both | {importing + preparing:.1f} |")
    print(f"| Admit a listener | {time_function(lambda: factories.admit_listener(study)):.2f} |")
    reporting = time_function(lambda: render_report(study))
    print(f"| Report on {options.listeners} listeners | {reporting:.1f} |")
    answers = time_function(lambda: encode_csv(*exports.export_drt_answers(study)))
    print(f"| Their answers as CSV | {answers:.1f} |")


if __name__ == "__main__":
    main()
