"""A fake second-pass model, for testing the calling code without inference."""

from types import SimpleNamespace

from collector.speech.decision.parameters import SECOND_PASS_MODEL

UNLISTED_SCORE = -50


class FakeSecondPass:
    """A stub with `transcripts` by excerpt index and log-likelihoods by text in `scores`."""

    name, revision = SECOND_PASS_MODEL, "f" * 40

    def __init__(self, transcripts, scores):
        self.transcripts, self.scores = transcripts, scores

    def create_scorer(self, excerpt, language):
        text = self.transcripts[excerpt if isinstance(excerpt, int) else 0]
        return SimpleNamespace(text=text, language=language, score_texts=self.score_texts)

    def score_texts(self, texts):
        return [self.scores.get(text, UNLISTED_SCORE) for text in texts]
