"""A clip's jobs: `score` computes the points, and `verify` the panel's verdict."""

from typing import cast

from django.utils import timezone

from collector.corpus import decisions
from collector.corpus.intake import load_master
from collector.corpus.models import Clip, Decision, Transcript
from collector.errors import Outage
from collector.jobs.claims import Claim
from collector.jobs.queue import enqueue
from collector.speech.decision import panel_run
from collector.speech.decision.results import RecognitionResult, Rule, VerificationResult
from collector.speech.decision.retakes import select_retake_code
from collector.speech.decision.second_pass import needs_second_pass
from collector.speech.recognisers import Recogniser
from collector.speech.text.patterns import join_choices
from collector.verification.acceptance import recheck_acceptance
from collector.verification.known_errors import query_known_errors
from collector.verification.models import Panel, Verdict
from collector.verification.panels import (
    PanelLoading,
    get_clip_jobs,
    load_members,
    require_ready_panel,
    schedule_second_pass,
)

PANEL_RETRY_SECONDS = 15
LOADING_RETRY_SECONDS = 2
# Fields that `Verdict` and `VerificationResult` share.
VERDICT_FIELDS = (
    "rule",
    "rule_version",
    "revisions",
    "passes",
    "threshold",
    "margin",
    "reasons",
    "suggestion",
    "words",
)


def score_clip(claim: Claim) -> None:
    clip = _get_unverified_clip(claim.key)
    if clip is None:
        return
    _, recognisers = _load_panel(claim, clip, size=1)
    if not recognisers:
        with claim.atomic():
            send_to_review(claim.key)
        return
    language = clip.campaign.speech_language
    recognition = panel_run.recognise_clip(
        recognisers[0], load_master(clip), clip.prompt_text, language
    )
    with claim.atomic():
        if clip := decisions.lock_clip(clip.pk):
            transcript = Transcript(
                clip=clip,
                panel_index=0,
                recogniser=recognition.recogniser,
                text=recognition.text,
                attempted=recognition.attempted,
                evidence=recognition.evidence,
            )
            if clip.spec.is_scripted:
                clip.retake_code = select_retake_code(recognition.evidence["reasons"]) or ""
            _save_transcripts(clip, [transcript])
            enqueue("verify", clip.pk, {"campaign": clip.campaign_id})
        claim.finish()


def verify_clip(claim: Claim) -> None:
    clip = _get_unverified_clip(claim.key)
    if clip is None:
        return
    panel, recognisers = _load_panel(claim, clip)
    if not recognisers:
        with claim.atomic():
            send_to_review(claim.key)
        return
    recognitions = [
        RecognitionResult(t.recogniser, t.text, clip.points or 0, bool(t.attempted), t.evidence)
        for t in clip.transcripts.all()
    ]
    duplicates = Clip.objects.filter(fingerprint=clip.fingerprint, recorded_at__lt=clip.recorded_at)
    result = panel_run.verify_clip(
        recognisers,
        load_master(clip),
        clip.spec,
        clip.campaign.speech_language,
        cast(Rule, panel.rule),
        panel.threshold,
        cached=recognitions,
        known_errors=query_known_errors(clip),
        is_duplicate=clip.campaign_id in duplicates.values_list("campaign_id", flat=True),
    )
    with claim.atomic():
        if clip := decisions.lock_clip(clip.pk):
            save_verdict(clip, result)
            if needs_second_pass(result):
                schedule_second_pass(panel)
        claim.finish()
    if clip and result.verdict == "accepted":
        recheck_acceptance(clip)


def send_to_review(clip_id: str) -> None:
    """Move the unprocessable clip `clip_id` to the review queue, with 0 points."""
    clip = Clip.objects.filter(pk=clip_id)
    clip.filter(state=Clip.State.PENDING).update(state=Clip.State.REVIEW)
    clip.filter(points=None).update(points=0)


def _load_panel(
    claim: Claim, clip: Clip, size: int | None = None
) -> tuple[Panel, list[Recogniser]]:
    """Return the panel of `clip`'s campaign and its first `size` recognisers.

    An `Outage` postpones all jobs of the campaign at once. Claiming and postponing each of a large
    backlog in turn would occupy every thread, and starve the other campaigns.
    """
    try:
        panel = require_ready_panel(clip.campaign)
        return panel, load_members(claim, panel.members[:size])
    except Outage as error:
        delay = LOADING_RETRY_SECONDS if isinstance(error, PanelLoading) else PANEL_RETRY_SECONDS
        # `get_clip_jobs` selects by this field, which older `verify` rows lack.
        claim.row.update(payload={"campaign": clip.campaign_id})
        get_clip_jobs(clip.campaign_id).reschedule(delay)
        raise


def _get_unverified_clip(clip_id: str) -> Clip | None:
    return Clip.objects.select_related("campaign").filter(pk=clip_id, verdict=None).first()


def save_verdict(clip: Clip, result: VerificationResult) -> None:
    """Insert or replace the verdict of `clip`, which the caller has locked."""
    details = result.to_json()
    fields = {name: details[name] for name in VERDICT_FIELDS}
    fields |= {"outcome": result.verdict, "recognisers": list(result.heard)}
    Verdict.objects.update_or_create(clip=clip, defaults=fields | {"created_at": timezone.now()})
    if clip.spec.is_scripted:
        clip.retake_code = select_retake_code(details["reasons"]) or clip.retake_code
    is_undecided = clip.version == 0  # a late verdict never overrides a person
    if is_undecided and result.variants:
        clip.variants = join_choices(result.variants)
    if is_undecided and result.verdict != "accepted":
        clip.state = result.verdict
    transcripts = [
        Transcript(
            clip=clip, panel_index=index, recogniser=name, text=text, attempted=result.attempted
        )
        for index, (name, text) in enumerate(result.heard.items())
    ]
    _save_transcripts(clip, transcripts)
    if is_undecided and result.verdict == "accepted":
        decisions.append_decision(
            clip,
            outcome=Clip.State.CLEAN,
            reference=clip.expected_text,
            source=Decision.Source.PANEL,
            rule=result.rule,
        )


def _save_transcripts(clip: Clip, transcripts: list[Transcript]) -> None:
    clip.transcripts.all().delete()
    Transcript.objects.bulk_create(transcripts)
    clip.points = decisions.compute_clip_points(clip)
    clip.scored_at = clip.scored_at or timezone.now()
    clip.save(update_fields=["state", "variants", "points", "scored_at", "retake_code"])
