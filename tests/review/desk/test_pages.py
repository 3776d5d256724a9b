import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from collector.corpus.models import Clip, Contributor
from collector.corpus.storage import store
from collector.jobs.models import Job, Worker
from prompts.models import Campaign
from review.desk.models import BulkRejection
from tests.benchmarks.seeding import seed_corpus
from tests.collector.game.players import Player
from tests.support.corpus import PROMPTS
from tests.support.desk import Desk, give_verdict

MARKUP = "<script>alert(1)</script>"


def search_clips(client, **filters):
    return set(client.get("/staff/clips/", filters).context["clips"])


def test_each_filter_returns_matching_clips(desk, campaign, make_clip, make_contributor):
    campaign.regions.create(
        prefix="EH1", town="Edinburgh", county="Lothian", latitude=1, longitude=1
    )
    local = make_clip(contributor=make_contributor(prefix="EH1", imported_as="p225"))
    hard = make_clip(PROMPTS[2], contributor=make_contributor(prefix="EH12"))
    accepted = give_verdict(make_clip("Åsa får 100% [av] allt*"), "accepted")
    corrected = make_clip()
    speaker = make_contributor(dialect="Västra-Götaland")
    imported = make_clip("Well, I don’t know the north-east.", contributor=speaker)
    desk.decide(desk.open(corrected), reference="Över ån.")
    for filters, expected in [
        ({}, {local, hard, accepted, corrected, imported}),
        ({"text": " THIRSTY  farmer"}, {hard}),
        ({"text": "åsa FÅR"}, {accepted}),
        ({"text": "o\u0308ver"}, {corrected}),
        ({"text": "%"}, {accepted}),
        ({"text": "får 100% [av] allt*"}, {accepted}),
        ({"text": "å.a"}, set()),
        ({"text": "“Får 100, av allt?”"}, {accepted}),
        ({"text": "well I dont"}, {imported}),
        ({"text": "I don't know"}, {imported}),
        ({"text": "north east"}, {imported}),
        ({"region": "västra götaland"}, {imported}),
        ({"state": "clean"}, {accepted, corrected}),
        ({"state": "accepted"}, {accepted}),
        ({"tier": 3}, {hard}),
        ({"region": "eh1"}, {local}),
        ({"region": "EH"}, {local, hard}),
        ({"region": "edinburgh"}, {local}),
        ({"contributor": "p225"}, {local}),
        ({"contributor": hard.contributor_id}, {hard}),
        ({"contributor": hard.contributor_id.hex[:8]}, {hard}),
        ({"reviewer": desk.user.pk}, {corrected}),
        ({"reviewer": desk.user.pk, "tier": 3}, set()),
    ]:
        assert search_clips(desk.client, **filters) == expected, filters


@pytest.mark.parametrize("field", ["tier", "state", "reviewer", "text"])
def test_invalid_filter_shows_an_error_and_no_results(as_reviewer, make_clip, field):
    make_clip()
    page = as_reviewer.get("/staff/clips/", {field: "9" * 300})
    assert (list(page.context["form"].errors), list(page.context["clips"])) == ([field], [])


def test_clip_page_lists_all_events_with_escaped_text(desk, other_desk, make_clip):
    clip = give_verdict(make_clip(MARKUP, heard=[MARKUP]), threshold=4, margin=6.5)
    (payload,) = desk.take()
    desk.act(payload, "note", text=MARKUP)
    desk.decide(payload, "raw", reason="restart")
    desk.act(desk.undo(payload).json(), "skip")
    other_desk.decide(other_desk.take()[0])
    page = desk.client.get(f"/staff/clips/{clip.pk}/")
    assert [(event.actor, event.action, event.state) for event in page.context["events"]] == [
        ("The contributor", "recorded it", ""),
        ("The panel", "gave the verdict “review”", ""),
        ("reviewer", "noted", ""),
        ("reviewer", "marked it", "raw"),
        ("reviewer", "undid a decision, back to", "review"),
        ("reviewer", "skipped it", ""),
        ("other_desk", "marked it", "clean"),
    ]
    assert "a margin of 6.50 against 4.00" in page.text
    assert MARKUP not in page.text + desk.client.get("/staff/clips/").text


def test_audio_supports_range_requests(as_reviewer, make_clip):
    reply = as_reviewer.get(f"/staff/clips/{make_clip().pk}/audio/", headers={"Range": "bytes=0-3"})
    assert (reply.status_code, reply.getvalue()) == (206, b"fLaC")


def test_a_bulk_rejection_is_undone_except_where_decided_since(
    maintainer_desk, make_clip, make_contributor
):
    abuser, other = make_contributor(), make_clip()
    states = ("clean", "raw", "review", "pending", "unusable", "rejected", "review")
    clips = [make_clip(state=state, contributor=abuser) for state in states]
    theirs = abuser.clips.order_by("recorded_at").values_list("state", flat=True)

    page = maintainer_desk.client.post(f"/staff/contributors/{abuser.pk}/reject/", follow=True)
    assert "6 clips rejected." in page.text
    assert set(theirs.all()) == {"rejected"}
    assert maintainer_desk.claim_ids() == [str(other.pk)]

    maintainer_desk.decide(maintainer_desk.open(clips[-1]))
    undo = f"/staff/rejections/{BulkRejection.objects.get().pk}/undo/"
    assert undo in page.text
    assert "5 clips put back." in maintainer_desk.client.post(undo, follow=True).text
    assert list(theirs) == ["clean", "raw", "review", "review", "unusable", "rejected", "clean"]
    assert "already been undone" in maintainer_desk.client.post(undo, follow=True).text


def test_dashboard_counts_clips_by_state(desk, make_clip):
    for state in ("pending", "unusable", *["review"] * 11):
        make_clip(state=state)
    give_verdict(make_clip(), "accepted", lot=0.5)
    give_verdict(make_clip(), "accepted", lot=0.01)
    a, b, c = desk.take(3)
    desk.decide(a, seconds=10)
    desk.decide(b, "raw", reason="restart", reference="We we walked.", seconds=20)
    desk.decide(c, "rejected", reason="abuse", seconds=3600)
    context = desk.client.get("/staff/").context
    funnel, backlog = context["funnel"], context["backlog"]
    assert [stage.count for stage in funnel.stages] == [15, 1, 8, 1, 3, 2, 1, 1]
    assert (funnel.changed, funnel.kept_by_reviewers) == (1, 2)
    assert (backlog.total, backlog.seconds_per_clip, backlog.time_to_clear) == (9, 20, "3 min")


def test_a_maintainer_sees_workers_and_retries_failed_jobs(as_maintainer, campaign):
    assert "No worker is alive" in as_maintainer.get("/staff/").text
    Worker.objects.create(name="worker-a", threads=2)
    failure = {"kind": "verify", "priority": 2, "state": "failed", "error": "It crashed."}
    first, _ = (Job.objects.create(key=key, **failure) for key in "ab")
    page = as_maintainer.get("/staff/").text
    assert "worker-a" in page and "It crashed." in page
    for job, waiting in (("x", 0), (first.pk, 1), ("all", 2)):
        as_maintainer.post("/staff/jobs/retry/", {"job": job})
        assert Job.objects.filter(state="waiting").count() == waiting


def test_a_campaign_has_its_own_guidelines(as_maintainer, as_reviewer, campaign):
    url = f"/staff/guidelines/{campaign.slug}/"
    as_maintainer.post(url, {"guidelines": f"# Our rule\r\n{MARKUP}"})
    page = as_reviewer.get("/staff/desk/").text
    assert "<h3>Our rule</h3>" in page and MARKUP not in page and "Fillers" not in page
    as_maintainer.post(url, {"guidelines": ""})
    assert "Fillers" in as_reviewer.get("/staff/desk/").text


@pytest.mark.parametrize("url", ["/staff/", "/staff/desk/", "/staff/clips/"])
def test_pages_show_empty_state_without_campaigns(as_reviewer, url):
    assert "No campaign yet" in as_reviewer.get(url).text


def test_selected_campaign_persists(as_reviewer, make_clip):
    other = Campaign.objects.create(slug="other", name="Other", language="sv")
    clip = make_clip()
    assert search_clips(as_reviewer) == {clip}
    as_reviewer.get("/staff/", {"campaign": "other"})
    assert as_reviewer.get("/staff/desk/").context["campaign"] == other


def test_query_count_is_independent_of_corpus_size(maintainer):
    def count_queries():
        counts = []
        for url in ("/staff/", "/staff/clips/", "/staff/clips/?text=e", "/staff/desk/", None):
            with CaptureQueriesContext(connection) as made:
                assert desk.client.get(url).status_code == 200 if url else desk.take(3)
            counts.append(len(made))
        return counts

    desk = Desk(maintainer, seed_corpus(60, recordings=1))
    few = count_queries()
    seed_corpus(400, recordings=1)
    assert Clip.objects.count() == 460
    assert count_queries() == few


def test_maintainer_erases_contributor_without_private_link(
    maintainer_desk, desk, make_clip, make_contributor, django_capture_on_commit_callbacks
):
    speaker, other = make_contributor(imported_as="p225"), make_clip()
    first, second = make_clip(contributor=speaker), make_clip(PROMPTS[1], contributor=speaker)
    one, everything = f"/staff/clips/{first.pk}/erase/", f"/staff/contributors/{speaker.pk}/erase/"
    assert one in maintainer_desk.client.get(f"/staff/clips/{first.pk}/").text
    assert one not in desk.client.get(f"/staff/clips/{first.pk}/").text

    with django_capture_on_commit_callbacks(execute=True):
        page = maintainer_desk.client.post(one, follow=True)
        assert "1 clip erased." in page.text and everything in page.text
        assert set(Clip.objects.all()) == {second, other}
        assert "1 clip erased, and" in maintainer_desk.client.post(everything, follow=True).text

    assert list(Contributor.objects.all()) == [other.contributor]
    assert list(store.list_files("clips/")) == [other.audio.name]
    removed = maintainer_desk.client.get("/datasets/removed.txt").getvalue().decode().split()
    assert set(removed) == {str(first.pk), str(second.pk)}


def test_backlog_excludes_second_opinions_for_a_single_reviewer(
    desk, make_clip, monkeypatch, django_user_model
):
    monkeypatch.setattr("review.desk.second_opinions.SAMPLE_RATE", 1)
    make_clip(state="review")
    desk.decide(*desk.take(1))
    assert desk.client.get("/staff/").context["backlog"].total == 0
    django_user_model.objects.create_user("other_desk", is_staff=True)
    assert desk.client.get("/staff/").context["backlog"].total == 1


def test_bulk_rejection_blocks_uploads_until_undone(maintainer_desk):
    player = Player()
    player.start_round()
    player.upload_clip(1)
    maintainer_desk.client.post(f"/staff/contributors/{Contributor.objects.get().pk}/reject/")

    for refused in (player.upload_clip(2), player.start_round()):
        assert (refused.status_code, refused.json()["code"]) == (403, "barred")
    assert len(list(store.list_files("clips/"))) == Clip.objects.count() == 1
    assert (
        player.send_request("delete", f"{player.me}clips/{Clip.objects.get().pk}/").status_code
        == 204
    )

    maintainer_desk.client.post(f"/staff/rejections/{BulkRejection.objects.get().pk}/undo/")
    assert player.upload_clip(2).status_code == 202


def test_erasure_is_idempotent(maintainer_desk, make_clip):
    clip = make_clip()
    for url in (
        f"/staff/clips/{clip.pk}/erase/",
        f"/staff/contributors/{clip.contributor_id}/erase/",
    ):
        maintainer_desk.client.post(url)
        page = maintainer_desk.client.post(url, follow=True)
        assert page.status_code == 200
        assert "already been erased" in page.text
