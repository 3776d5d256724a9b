"""The `second_pass` job: one per campaign, over its undecided doubtful clips."""

from django.db.models import F, QuerySet

from collector.corpus import decisions
from collector.corpus.intake import load_master
from collector.corpus.models import Clip
from collector.errors import Outage
from collector.jobs.claims import Claim
from collector.speech.audio.excerpts import extract_excerpts
from collector.speech.decision.parameters import SECOND_PASS_MODEL
from collector.speech.decision.results import Reason, VerificationResult, Word
from collector.speech.decision.second_pass import needs_second_pass, run_second_pass
from collector.speech.recognisers import Recogniser
from collector.speech.text.normalisation import split_words
from collector.verification.acceptance import recheck_acceptance
from collector.verification.clip_jobs import save_verdict
from collector.verification.known_errors import query_known_errors
from collector.verification.models import Panel, Verdict
from collector.verification.panels import PanelLoading, load_members

LOAD_RETRY_SECONDS = 60


def verify_doubtful_clips(claim: Claim) -> None:
    """Rescore the doubtful clips of `claim`'s campaign, newest first: review is oldest first."""
    panels = Panel.objects.select_related("campaign").filter(campaign=int(claim.key))
    while (panel := panels.first()) and panel.uses_second_pass:
        if not (recogniser := _load_model(claim, panel)):
            return
        if not (clip := _filter_pending_clips(panel).order_by("-recorded_at").first()):
            return
        _verify_clip(claim, clip, panel, recogniser)
        claim.checkpoint()


def record_error(campaign_id: int | str, error: str) -> None:
    Panel.objects.filter(campaign=int(campaign_id)).update(second_pass_error=error)


def _filter_pending_clips(panel: Panel) -> QuerySet[Clip]:
    return Clip.objects.select_related("campaign", "verdict").filter(
        campaign=panel.campaign_id,
        state=Clip.State.REVIEW,
        decided_by="",
        verdict__passes=1,
        verdict__second_pass_attempts_left__gt=0,
    )


def _load_model(claim: Claim, panel: Panel) -> Recogniser | None:
    """Load the second-pass model and pin it on `panel`; on error, postpone `claim`, return None."""
    try:
        (recogniser,) = load_members(
            claim, [(SECOND_PASS_MODEL, panel.second_pass_revision or None)]
        )
    except PanelLoading:
        raise
    except Outage as error:
        with claim.atomic():
            record_error(claim.key, str(error))
            claim.postpone(str(error), LOAD_RETRY_SECONDS)
        return None
    if panel.second_pass_error or not panel.second_pass_revision:
        with claim.atomic():
            row = Panel.objects.filter(pk=panel.pk)
            row.update(second_pass_revision=recogniser.revision, second_pass_error="")
    return recogniser


def _verify_clip(claim: Claim, clip: Clip, panel: Panel, recogniser: Recogniser) -> None:
    verdict_row = Verdict.objects.filter(pk=clip.pk, second_pass_attempts_left__gt=0)
    first_pass = _restore_result(clip, panel)
    # A verdict from an earlier version may have split the prompt into other words.
    has_same_words = len(first_pass.words) == len(split_words(clip.expected_text))
    if not (has_same_words and needs_second_pass(first_pass)):
        verdict_row.update(second_pass_attempts_left=0)
        return
    verdict_row.update(second_pass_attempts_left=F("second_pass_attempts_left") - 1)
    language, known_errors = clip.campaign.speech_language, query_known_errors(clip)
    excerpts = extract_excerpts(load_master(clip))
    result = run_second_pass(
        recogniser, excerpts, clip.expected_text, language, first_pass, known_errors
    )
    with claim.atomic():
        locked_clip = decisions.lock_clip(clip.pk)
        if locked_clip is None or locked_clip.version:
            return
        save_verdict(locked_clip, result)
    if result.verdict == "accepted":
        recheck_acceptance(locked_clip)


def _restore_result(clip: Clip, panel: Panel) -> VerificationResult:
    """Rebuild `clip`'s first-pass result from the database, with `panel`'s current threshold."""
    verdict = clip.verdict
    return VerificationResult(
        verdict="review",
        heard=dict(clip.transcripts.values_list("recogniser", "text")),
        suggestion=verdict.suggestion,
        reasons=tuple(Reason(**reason) for reason in verdict.reasons),
        words=tuple(Word(**word) for word in verdict.words),
        margin=verdict.margin,
        points=clip.points or 0,
        attempted=True,
        rule="evidence",
        threshold=panel.threshold,
        revisions=verdict.revisions,
    )
