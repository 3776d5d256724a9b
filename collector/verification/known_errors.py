"""Recognition errors learnt from reviewed readings of the same prompt.

They are computed for each clip and never stored, so a withdrawal or an undo leaves no trace.
"""

from collector.corpus.decisions import USABLE_STATES
from collector.corpus.models import Clip, Decision
from collector.speech.decision.differences import Difference
from collector.speech.decision.parameters import MAX_KNOWN_ERROR_CLIPS
from collector.speech.decision.substitutions import ReviewedReading, learn_known_errors


def query_known_errors(clip: Clip) -> frozenset[Difference]:
    if clip.prompt_id is None:
        return frozenset()
    reviewed_clips = Clip.objects.filter(
        prompt=clip.prompt_id,
        prompt_text=clip.prompt_text,
        decided_by=Decision.Source.REVIEWER,
        state__in=USABLE_STATES,
    ).prefetch_related("transcripts")
    readings = [
        ReviewedReading(
            other.contributor_id, other.reference, [row.text for row in other.transcripts.all()]
        )
        for other in reviewed_clips.order_by("-recorded_at")[:MAX_KNOWN_ERROR_CLIPS]
    ]
    return learn_known_errors(clip.prompt_text, readings, clip.campaign.speech_language)
