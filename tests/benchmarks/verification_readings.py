"""First- and second-pass verification of real clips and simulated errors, with a disk cache."""

import hashlib
import json
from copy import copy
from dataclasses import asdict, dataclass
from functools import cache
from random import Random

import numpy as np

from collector.speech.audio.voice_activity import Span, find_speech
from collector.speech.decision import simulation
from collector.speech.decision.calibration import get_initial_threshold
from collector.speech.decision.panel_run import PanelRun
from collector.speech.decision.parameters import SECOND_PASS_MODEL
from collector.speech.decision.results import RecognitionResult, VerificationResult
from collector.speech.decision.retakes import select_retake_code
from collector.speech.decision.second_pass import is_language_supported, run_second_pass
from collector.speech.recognisers import load_recogniser
from tests.benchmarks.verification_clips import (
    Clip,
    concatenate_audio,
    load_default_panel,
    pad_audio,
)

# Each clip gets one of these in turn. Cuts are the most frequent, because they are the hardest.
AUDIO_KIND_CYCLE = (
    *("word_cut", "restart", "stretch_cut"),
    *("word_cut", "restart_unpaused", "stretch_cut"),
    *("word_cut", "repeat", "stretch_cut"),
)


@dataclass(frozen=True)
class Reading:
    clip: Clip
    kind: str
    first_pass: VerificationResult
    final: VerificationResult
    is_retake_offered: bool


class CachedScorer:
    """A second-pass scorer that caches its transcript and scores in the JSON file `path`."""

    def __init__(self, recogniser, excerpt, language, path):
        self.language, self.path = language.phonetic, path
        self.get_scorer = cache(lambda: recogniser.create_scorer(excerpt, language))
        if path.exists():
            self.record = json.loads(path.read_text())
        else:
            self.record = {"text": self.get_scorer().text, "scores": {}}
        self.text = self.record["text"]

    def score_texts(self, texts):
        scores = self.record["scores"]
        if missing := [text for text in texts if text not in scores]:
            scores.update(zip(missing, self.get_scorer().score_texts(missing), strict=True))
            self.path.write_text(json.dumps(self.record))
        return [scores[text] for text in texts]


class CachedSecondPass:
    def __init__(self, directory):
        self.recogniser, self.directory = load_recogniser(SECOND_PASS_MODEL), directory
        self.name, self.revision = self.recogniser.name, self.recogniser.revision
        network = self.recogniser.network
        self.encode_uncached, network.encode_samples = network.encode_samples, self.encode_samples

    def encode_samples(self, samples):
        path = self.directory / f"{compute_key(samples)}.npy"
        if not path.exists():
            np.save(path, self.encode_uncached(samples))
        return np.load(path)

    def create_scorer(self, excerpt, language):
        path = self.directory / f"{compute_key(excerpt.samples)}.scores.json"
        return CachedScorer(self.recogniser, excerpt, language, path)


class Verifier:
    """Applies the decision rules to cached model output, so parameter sweeps need no inference."""

    def __init__(self, cache_directory):
        self.directory = cache_directory
        self.second_pass = CachedSecondPass(cache_directory)

    def measure_clip(self, clip, index, corpus):
        """Verify `clip` unmodified, with two altered prompts, and with altered audio."""
        run = self.create_run(clip, clip.audio)
        readings = [self.verify_reading(clip, "correct", run, clip.text)]
        if not (words := [Span(word.start, word.end) for word in readings[0].final.words]):
            return readings
        other_texts = sorted({other.text for other in corpus} - {clip.text})
        for kind in simulation.PROMPT_KINDS[index % 2 :: 2]:
            random = Random(clip.path.name + kind)
            if text := simulation.alter_prompt(kind, clip.text, run.language, random, other_texts):
                readings.append(self.verify_reading(clip, kind, run, text))
        kind = AUDIO_KIND_CYCLE[index % len(AUDIO_KIND_CYCLE)]
        random = Random(clip.path.name + kind)
        recordings = {kind: simulation.alter_audio(kind, run.audio, words, random)}
        if index % 12 == 1:
            recordings["padded"] = pad_audio(run.audio, random)
            recordings["chatter"] = add_chatter(run.audio, corpus[index - 1].audio, random)
        return readings + [
            self.verify_reading(clip, kind, self.create_run(clip, audio), clip.text)
            for kind, audio in recordings.items()
            if audio
        ]

    def create_run(self, clip, audio):
        recognisers, language = load_default_panel(clip.language_code)
        return PanelRun(recognisers, audio, language)

    def verify_reading(self, clip, kind, run, prompt, known_errors=()):
        recognitions = self.load_recognitions(run, prompt)
        threshold = get_initial_threshold([each.name for each in run.recognisers], run.language)
        final = first_pass = run.verify(prompt, "evidence", threshold, recognitions, known_errors)
        # With any other reason, the second pass cannot change the verdict.
        codes = {reason.code for reason in first_pass.reasons}
        if codes == {"differs"} and is_language_supported(run.language):
            final = run_second_pass(
                self.second_pass, run.excerpts, prompt, run.language, first_pass, known_errors
            )
        # As on the site, the first recogniser alone can trigger the offer.
        scoring_run = copy(run)
        scoring_run.recognisers = run.recognisers[:1]
        results = (first_pass, scoring_run.verify(prompt, "exact", None, recognitions))
        is_offered = any(select_retake_code(result.to_json()["reasons"]) for result in results)
        return Reading(clip, kind, first_pass, final, is_offered)

    def load_recognitions(self, run, prompt):
        path = self.directory / f"{compute_key(run.audio.samples, prompt)}.json"
        if path.exists():
            return [RecognitionResult(**row) for row in json.loads(path.read_text())]
        recognitions = []
        for recogniser in run.recognisers:
            recognitions.append(run.recognise(recogniser, prompt, recognitions))
        path.write_text(json.dumps([asdict(recognition) for recognition in recognitions]))
        return recognitions


def compute_key(samples, prompt=""):
    return hashlib.sha1(samples.tobytes() + prompt.encode()).hexdigest()


def add_chatter(audio, other_audio, random):
    """Add about a second of another recording's speech before or after `audio`."""
    start = find_speech(other_audio).start
    chatter = other_audio.crop(start, start + random.uniform(0.6, 1.5)).samples
    chatter = chatter * np.float32(0.7 * np.abs(audio.samples).max() / np.abs(chatter).max())
    pause = simulation.generate_room_noise(audio, 0.3, random)
    return concatenate_audio(*[audio.samples, pause, chatter][:: random.choice((1, -1))])
