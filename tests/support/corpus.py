"""Fixtures that make campaigns, staff and clips."""

from dataclasses import replace
from functools import cache
from uuid import uuid4

import pytest
from django.test import Client

from tests.support.voice import synthesise_wav

PROMPTS = [
    "We walked to the shop after dinner.",
    "My brother parked the car by the old harbour wall.",
    "The thirsty farmer thought the weather was rather dry.",
]


@cache
def _load_recording(path):
    from collector.corpus.intake import decode_upload

    return decode_upload(path.read_bytes())


@pytest.fixture
def campaign(db):
    """Return the open English campaign `test`, with one of `PROMPTS` in each of three tiers."""
    from prompts.models import Campaign

    campaign = Campaign.objects.create(
        slug="test",
        name="Test campaign",
        language="en",
        country="GB",
        prefix_length=4,
        is_open=True,
        recognisers=["openai/whisper-base", "openai/whisper-tiny"],
    )
    campaign.consent_texts.create(version=1, text="I agree.", licence=campaign.licence)
    for level, text in enumerate(PROMPTS, 1):
        campaign.tiers.create(level=level, name=f"Tier {level}").prompts.create(text=text)
    return campaign


@pytest.fixture
def make_contributor(campaign):
    from collector.corpus.contributors import create_contributor, record_consent

    def create_contributor_row(campaign=campaign, **details):
        """Create a consenting contributor with the fields `details`; its token is in `.token`."""
        contributor, token = create_contributor(campaign)
        record_consent(contributor, campaign.consent_text)
        vars(contributor).update(details, token=token)
        contributor.save()
        return contributor

    return create_contributor_row


@pytest.fixture
def make_clip(make_contributor):
    from collector.corpus.decisions import append_decision
    from collector.corpus.intake import store_clip
    from prompts.models import Prompt

    def create_clip(
        text=PROMPTS[0], *, state="review", reference=None, heard=(), contributor=None, audio=None
    ):
        """Store a clip of `text` in `state`; `audio` (a path) defaults to spoken `PROMPTS[0]`."""
        contributor = contributor or make_contributor()
        recording = _load_recording(audio or synthesise_wav(PROMPTS[0]))
        if audio is None:
            recording = replace(recording, upload_sha256=uuid4().hex, fingerprint=uuid4().hex)
        prompt = Prompt.objects.filter(tier__campaign=contributor.campaign, text=text).first()
        tier = prompt.tier.level if prompt else 1
        with store_clip(
            recording, contributor=contributor, prompt_text=text, prompt=prompt, tier=tier
        ) as clip:
            for index, transcript in enumerate(heard):
                clip.transcripts.create(
                    panel_index=index, recogniser=f"model-{index}", text=transcript
                )
        if state in ("clean", "raw", "rejected"):
            append_decision(clip, outcome=state, reference=reference or text, source="import")
        else:
            clip.state = state
            clip.save()
        clip.refresh_from_db()
        return clip

    return create_clip


@pytest.fixture
def reviewer(django_user_model):
    return django_user_model.objects.create_user("reviewer", password="pw", is_staff=True)


@pytest.fixture
def maintainer(django_user_model):
    return django_user_model.objects.create_superuser("maintainer", password="pw")


def create_client(user):
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture
def as_reviewer(reviewer):
    return create_client(reviewer)


@pytest.fixture
def as_maintainer(maintainer):
    return create_client(maintainer)


def run_jobs(*kinds):
    """Run the due jobs of `kinds` (default: all) in this thread, and assert that none failed."""
    from collector.jobs.models import Job
    from collector.jobs.running import run_next_job

    jobs = Job.objects.filter(kind__in=kinds) if kinds else Job.objects.all()
    while run_next_job(jobs):
        pass
    assert list(jobs.exclude(error="").values_list("kind", "error")) == []
