"""An API client for the desk, and a factory for verdicts."""

from collector.corpus.decisions import append_decision
from collector.verification.models import Verdict
from tests.support.corpus import create_client


class Desk:
    def __init__(self, user, campaign):
        self.user, self.campaign, self.client = user, campaign, create_client(user)

    def post(self, path, **body):
        return self.client.post(f"/api/v1/desk/{path}/", body, "application/json")

    def post_claims(self, **options):
        reply = self.post("claims", campaign=self.campaign.slug, **options)
        assert reply.status_code == 200, reply.content
        return reply.json()

    def take(self, count=5, **options):
        return self.post_claims(count=count, **options)["clips"]

    def claim_ids(self, count=5, **options):
        return [shown["id"] for shown in self.take(count, **options)]

    def act(self, shown, action, **body):
        return self.post(f"clips/{shown['id']}/{action}", **body)

    def open(self, clip):
        return self.post(f"clips/{clip.pk}/open").json()

    def decide(self, shown, outcome="clean", **changes):
        seen = {key: shown[key] for key in ("version", "overruling")}
        answer = {"outcome": outcome, "reference": shown["suggestion"], "heard": True}
        return self.act(shown, "decision", **seen | answer | changes)

    def undo(self, shown):
        return self.act(shown, "undo", version=shown["version"], overruling=shown["overruling"])


def give_verdict(clip, outcome="review", *, doubts=None, **fields):
    """Create `clip`'s verdict with `outcome` and evenly spaced word timestamps.

    `doubts` maps words to doubt scores.
    """
    words = clip.prompt_text.split()
    step = (clip.speech_end - clip.speech_start) / len(words)
    timed = [
        {
            "text": word,
            "start": clip.speech_start + number * step,
            "end": clip.speech_start + (number + 1) * step,
            "doubt": (doubt := (doubts or {}).get(word, 0)),
            "doubtful": doubt > 0.5,
        }
        for number, word in enumerate(words)
    ]
    fields = {"rule": "evidence", "suggestion": clip.prompt_text, "words": timed} | fields
    Verdict.objects.create(clip=clip, outcome=outcome, **fields)
    if outcome == "accepted":
        append_decision(
            clip, outcome="clean", reference=clip.prompt_text, source="panel", rule="evidence"
        )
    clip.refresh_from_db()
    return clip
