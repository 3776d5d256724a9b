from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection
from django.utils import timezone

from collector.corpus.models import Clip, Decision
from collector.verification.models import Panel
from review.desk import queues
from review.desk.models import Claim
from tests.support.corpus import PROMPTS
from tests.support.desk import Desk, give_verdict
from tests.support.prompt_kinds import convert_to_stimuli


def get_ids(*clips):
    return [str(clip.pk) for clip in clips]


def test_queue_returns_review_clips_oldest_first(desk, make_clip):
    first = make_clip()
    for state in ("pending", "unusable", "clean", "raw", "rejected"):
        make_clip(state=state)
    second = make_clip()
    assert desk.claim_ids() == get_ids(first, second)
    assert desk.post_claims(count=0)["waiting"] == 2


def test_two_reviewers_get_different_clips(desk, other_desk, make_clip):
    clips = [make_clip() for _ in range(3)]
    assert desk.claim_ids(2) == get_ids(*clips[:2])
    assert other_desk.claim_ids(2) == get_ids(clips[2])


def test_claim_returns_own_claims_except_held_ids(desk, make_clip):
    first, second = make_clip(), make_clip()
    assert desk.claim_ids(1) == desk.claim_ids(1) == get_ids(first)
    assert desk.claim_ids(1, holding=get_ids(first)) == get_ids(second)


def test_expired_claim_is_reassigned_and_reported_lost(desk, other_desk, make_clip):
    clip = make_clip()
    desk.take()
    Claim.objects.update(expires_at=timezone.now())
    assert other_desk.claim_ids() == get_ids(clip)
    assert desk.post_claims(holding=get_ids(clip)) == {
        "clips": [],
        "lost": get_ids(clip),
        "waiting": 1,
    }


def test_claim_request_renews_leases(desk, other_desk, make_clip):
    make_clip()
    held = desk.claim_ids()
    Claim.objects.update(expires_at=timezone.now())
    assert desk.post_claims(holding=held)["lost"] == []
    assert other_desk.claim_ids() == []


def test_only_the_owner_can_release_a_claim(desk, other_desk, make_clip):
    make_clip()
    held = desk.claim_ids()
    other_desk.post("claims/release", holding=held)
    assert other_desk.claim_ids() == []
    desk.post("claims/release", holding=held)
    assert other_desk.claim_ids() == held


def test_grouped_clips_finish_one_prompt_before_the_next(desk, make_clip):
    a, b, c, d, e = (make_clip(text) for text in [PROMPTS[0], "Imported."] * 2 + [PROMPTS[0]])
    assert desk.claim_ids(grouped=True) == get_ids(a, c, e, b, d)
    assert desk.claim_ids(1, grouped=True, holding=get_ids(b)) == get_ids(d)


def test_skipped_clip_moves_to_other_reviewers_and_the_skipped_queue(desk, other_desk, make_clip):
    clip = make_clip()
    (payload,) = desk.take()
    desk.act(payload, "skip")
    assert desk.claim_ids() == []
    began = timezone.now()
    assert desk.claim_ids(queue="skipped", since=began) == get_ids(clip)
    desk.act(payload, "skip")
    assert desk.claim_ids(queue="skipped", since=began) == []
    assert other_desk.claim_ids() == get_ids(clip)


def test_unskip_restores_the_claim(desk, other_desk, make_clip):
    clip = make_clip()
    (payload,) = desk.take()
    desk.act(payload, "skip")
    desk.act(payload, "unskip")
    assert (other_desk.claim_ids(), desk.claim_ids()) == ([], get_ids(clip))


def test_unusable_clip_plays_in_full_and_can_be_overridden(desk, make_clip):
    clip = give_verdict(make_clip(state="unusable"), "unusable", suggestion="", words=[])
    (payload,) = desk.take(queue="unusable")
    assert payload["speech"] == {"start": 0, "end": clip.duration}
    desk.decide(payload)
    clip.refresh_from_db()
    assert (clip.state, clip.reference) == ("clean", PROMPTS[0])


def test_a_words_campaign_is_reviewed_without_panel_or_points(desk, campaign, make_clip):
    convert_to_stimuli(campaign)
    clip = make_clip("veal")
    (payload,) = desk.take()
    assert (payload["suggestion"], payload["words"], payload["doubts"]) == ("veal", [], [])
    desk.decide(payload)
    clip.refresh_from_db()
    assert (clip.state, clip.points) == ("clean", None)


def run_concurrently(work, desks):
    start = Barrier(len(desks))

    def run(desk):
        start.wait()
        try:
            return work(desk)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(desks)) as pool:
        return list(pool.map(run, desks))


@pytest.fixture
def desks(transactional_db, django_user_model, campaign):
    users = [django_user_model.objects.create_user(f"r{n}", is_staff=True) for n in range(8)]
    return [Desk(user, campaign) for user in users]


def test_eight_concurrent_reviewers_lose_or_duplicate_no_decision(desks, make_clip):
    clips = [make_clip() for _ in range(48)]

    def review(desk):
        made = []
        while batch := desk.take(2):
            for payload in batch:
                for _ in range(2):  # as when a reply is lost
                    assert desk.decide(payload, reference=f"By {desk.user}").status_code == 204
                made.append((payload["id"], f"By {desk.user}"))
        return made

    made = sorted(pair for pairs in run_concurrently(review, desks) for pair in pairs)
    assert [clip for clip, _ in made] == sorted(get_ids(*clips))
    for model, clip in ((Decision, "clip"), (Clip, "pk")):
        stored = model.objects.values_list(clip, "reference")
        assert sorted((str(pk), reference) for pk, reference in stored) == made
    assert not Claim.objects.exists()


@pytest.mark.parametrize("guarded", [True, False])
def test_one_of_eight_concurrent_claims_succeeds(desks, make_clip, monkeypatch, guarded):
    """The case with `guarded` false is a control that reproduces the race condition."""
    make_clip()
    barrier, claim = Barrier(len(desks)), queues.Queue._claim_candidates

    def claim_after_barrier(queue, candidate_ids):
        barrier.wait(60)
        return claim(queue, candidate_ids) if guarded else candidate_ids

    monkeypatch.setattr(queues.Queue, "_claim_candidates", claim_after_barrier)
    winners = sum(run_concurrently(lambda desk: len(desk.take(1)), desks))
    assert winners == (1 if guarded else 8)


def test_one_of_eight_concurrent_decisions_succeeds(desks, make_clip):
    clip = make_clip()
    payload = desks[0].open(clip)
    statuses = run_concurrently(lambda desk: desk.decide(payload).status_code, desks)
    assert sorted(statuses) == [204] + [409] * 7
    assert clip.decisions.count() == 1


def test_one_of_eight_sessions_of_a_reviewer_claims_the_clip(desks, make_clip):
    make_clip()
    tabs = [Desk(desks[0].user, desk.campaign) for desk in desks]
    claimed = run_concurrently(lambda tab: tab.take(1, session=str(tabs.index(tab))), tabs)
    assert sum(map(len, claimed)) == 1


def test_eight_concurrent_spot_checks_tighten_the_rule_once(desks, make_clip, campaign):
    Panel.objects.create(campaign=campaign, threshold=4)
    clips = [give_verdict(make_clip(), "accepted", margin=3, lot=0) for _ in range(9)]
    opened = {desk: desk.open(clip) for desk, clip in zip(desks, clips, strict=False)}
    statuses = run_concurrently(
        lambda desk: desk.decide(opened[desk], reference="No.").status_code, desks
    )
    assert statuses == [204] * 8
    assert Panel.objects.get().threshold == 2
    assert Clip.objects.filter(state="review").get() == clips[-1]
