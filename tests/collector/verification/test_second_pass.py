"""The `second_pass` job with a fake model, and the errors learnt from reviewed clips."""

import pytest
from django.urls import reverse
from django.utils import timezone

from collector.corpus.decisions import append_decision
from collector.corpus.models import Clip
from collector.corpus.withdrawal import withdraw_contributor
from collector.errors import Outage
from collector.jobs.models import Job
from collector.jobs.running import run_next_job
from collector.speech.decision.parameters import SECOND_PASS_MODEL
from collector.speech.decision.results import Reason, VerificationResult, Word
from collector.speech.recognisers.model_selection import get_default_recognisers
from collector.verification import panels, second_pass
from collector.verification.clip_jobs import save_verdict
from collector.verification.known_errors import query_known_errors
from collector.verification.models import Panel
from review.campaigns.readiness import build_checklist
from tests.support.corpus import PROMPTS, run_jobs
from tests.support.second_pass import FakeSecondPass

PROMPT, TRANSCRIPT = PROMPTS[0], "We walked to the store after dinner."


@pytest.fixture
def panel(campaign, settings):
    settings.SECOND_PASS = True
    return Panel.objects.create(campaign=campaign, recognisers=["a", "b"], threshold=3, ready=True)


@pytest.fixture
def model(monkeypatch):
    model = FakeSecondPass([PROMPT], {PROMPT: 0})
    monkeypatch.setattr(second_pass, "load_members", lambda *arguments: [model])
    return model


@pytest.fixture
def make_doubtful_clip(make_clip):
    def create_clip(*codes):
        clip = make_clip(state="pending")
        words = tuple(Word(text, 0, 1, 0.5, text == "shop") for text in PROMPT.split())
        reasons = tuple(Reason(code, "") for code in codes or ["differs"])
        transcripts = dict.fromkeys("ab", TRANSCRIPT)
        result = VerificationResult(
            "review", transcripts, TRANSCRIPT, reasons, words, 6, 0, True, "evidence", 3
        )
        save_verdict(clip, result)
        return clip

    return create_clip


def run_job(panel):
    panels.schedule_second_pass(panel)
    run_jobs("second_pass")


def get_outcomes(*clips):
    rows = Clip.objects.values_list("state", "verdict__passes")
    return [rows.get(pk=clip.pk) for clip in clips]


def test_backlog_is_verified_once_the_model_loads(
    panel, model, make_doubtful_clip, monkeypatch, reviewer, as_maintainer
):
    def raise_outage(*arguments):
        raise Outage("The hub is down.")

    doubtful, decided = make_doubtful_clip(), make_doubtful_clip()
    restarted, clipped = make_doubtful_clip("differs", "repeat"), make_doubtful_clip("clipping")
    with monkeypatch.context() as patch:
        patch.setattr(second_pass, "load_members", raise_outage)
        panels.schedule_second_pass(panel)
        run_next_job()
    url = reverse("campaigns:panel", args=["test"])
    assert "The hub is down." in as_maintainer.get(url).text
    assert get_outcomes(doubtful) == [("review", 1)]

    append_decision(decided, outcome="rejected", reference="", reviewer=reviewer)
    Job.objects.update(due_at=timezone.now())
    run_jobs("second_pass")
    assert get_outcomes(doubtful, decided, restarted, clipped) == [
        ("clean", 2),
        ("rejected", 1),
        ("review", 2),
        ("review", 1),
    ]
    assert doubtful.transcripts.last().recogniser == SECOND_PASS_MODEL
    page = as_maintainer.get(url).text
    assert model.revision[:12] in page and "The hub is down." not in page


def test_decision_during_the_second_pass_is_kept(panel, model, make_doubtful_clip, reviewer):
    def decide_and_score(texts):
        append_decision(clip, outcome="clean", reference=TRANSCRIPT, reviewer=reviewer)
        return [0] * len(texts)

    clip, model.score_texts = make_doubtful_clip(), decide_and_score
    run_job(panel)
    assert Clip.objects.values_list("reference", "verdict__passes").get() == (TRANSCRIPT, 1)


def test_clip_that_always_fails_does_not_block_the_others(panel, model, make_doubtful_clip):
    healthy, broken = make_doubtful_clip(), make_doubtful_clip()
    Clip.objects.filter(pk=broken.pk).update(prompt_text=PROMPT.replace("shop", "crash"))
    model.score_texts = lambda texts: [] if "crash" in texts[0] else [0] + [-9] * len(texts[1:])
    for _ in range(3):
        panels.schedule_second_pass(panel)
        run_next_job()
    assert get_outcomes(healthy, broken) == [("clean", 2), ("review", 1)]


@pytest.mark.parametrize("changes", [{"language": "ja"}, {"rule": "exact"}])
def test_model_is_not_loaded_where_it_cannot_apply(panel, changes):
    vars(panel.campaign).update(changes)
    panels.schedule_second_pass(panel)
    assert not Job.objects.exists()


@pytest.mark.parametrize(("language", "is_weak"), [("cy", True), ("de", False), ("ja", False)])
def test_campaign_pages_warn_of_a_weak_language(panel, as_maintainer, language, is_weak):
    panel.campaign.language, panel.recognisers = language, get_default_recognisers(language)
    panel.campaign.save()
    panel.save()
    page = as_maintainer.get(reverse("campaigns:panel", args=["test"])).text
    assert ("weak in this language" in page) == is_weak
    details = " ".join(check.detail for check in build_checklist(panel.campaign))
    assert ("weak in this language" in details) == is_weak


def test_withdrawal_erases_a_learnt_error(make_doubtful_clip, reviewer):
    *confirmed, clip = (make_doubtful_clip() for _ in range(4))
    for reviewed in confirmed[::2]:
        append_decision(reviewed, outcome="clean", reference=PROMPT, reviewer=reviewer)
    append_decision(confirmed[1], outcome="clean", reference=PROMPT, source="panel")
    assert not query_known_errors(clip)
    append_decision(confirmed[1], outcome="clean", reference=PROMPT, reviewer=reviewer)
    assert [(e.expected, e.heard) for e in query_known_errors(clip)] == [("shop", "store")]
    withdraw_contributor(confirmed[0].contributor)
    assert not query_known_errors(clip)
