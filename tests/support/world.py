"""A fixture with one instance of every campaign-related object, built without ASR inference."""

from dataclasses import replace
from uuid import uuid4

import pytest
from django.contrib.auth.models import User
from django.test import Client

from collector.corpus.decisions import append_decision
from collector.corpus.intake import decode_upload, store_clip
from collector.corpus.models import Clip
from collector.game import details, rounds
from collector.studies import sessions
from collector.studies.public.access import get_cookie_name
from prompts.images import store_image
from review.accents import surveys
from review.accents.models import MeasuredVowel, Measurement, Survey
from review.benchmark import lifecycle
from review.benchmark.uploaded_predictions import UploadedPredictions
from review.campaigns.models import PendingImport
from review.desk import bulk, reviewing
from review.releases import building, freezing, publishing
from review.releases.formats import DEFAULT_FORMAT
from review.releases.models import Copy, Progress
from review.team import invitations
from review.team.models import Invitation
from tests.collector.game.players import make_take
from tests.collector.studies import factories as studies
from tests.support.corpus import run_jobs
from tests.support.prompt_kinds import create_png

ROLES = ("anonymous", "owner", "stranger", "reviewer", "maintainer")
VOWELS = {"walked": (450, 750), "shop": (570, 900), "after": (680, 1100), "dinner": (390, 1990)}


class World:
    """Test data for `campaign`, with a published release, build and benchmark.

    `release` and `benchmark` are created if omitted. `text` is added to every user-supplied string.
    The roles `owner` and `stranger` are both contributors and listeners; the round, its clips and
    the listener session belong to `owner`.
    """

    def __init__(self, campaign, *, release=None, benchmark=None, text=""):
        self.campaign, self.text = campaign, text
        self._recording = decode_upload(make_take())
        self._make_team()
        self._make_players()
        self._make_reviews()
        self._make_release(release)
        self._make_benchmark(benchmark)
        self._make_prompt_kinds()
        self._make_charts()
        self._make_studies()
        self.prompt = self.clip.prompt
        self.pending_import = PendingImport.objects.create(
            campaign=campaign,
            name=f"prompts{text}.txt",
            content=f"One more to read {text}\n".encode(),
            level=1,
        )

    def client(self, role, *, checks_csrf=False):
        """Return a test client with the cookies of `role`, one of `ROLES`."""
        client = Client(enforce_csrf_checks=checks_csrf)
        if role in ("reviewer", "maintainer"):
            client.force_login(getattr(self, role), "django.contrib.auth.backends.ModelBackend")
        elif role != "anonymous":
            client.cookies[f"contributor-{self.campaign.pk}"] = self.tokens[role]
            client.cookies[get_cookie_name(self.study.link)] = self.listener_tokens[role]
        return client

    def _make_team(self):
        name = uuid4().hex[:6]
        self.reviewer = User.objects.create_user(f"reviewer-{name}", password="pw", is_staff=True)
        self.maintainer = User.objects.create_superuser(f"maintainer-{name}", password="pw")
        link = invitations.create_invitation(as_maintainer=False, label=f"{self.text}Invited")
        self.invitation, self.invitation_token = Invitation.objects.latest("pk"), link.split("#")[1]

    def _make_players(self):
        self.round, owners = self._play_round(None)
        others, strangers = self._play_round(None)
        self.owner, self.stranger = self.round.contributor, others.contributor
        self.tokens = {"owner": owners, "stranger": strangers}
        self.clip = rounds.get_turn(self.round, 1).clip
        self.open_round, _ = rounds.start_round(self.campaign, self.owner)
        told = {"dialect": f"{self.text}Broad", "leaderboard": True}
        details.update_details(self.owner, told)

    def _play_round(self, contributor):
        round_, token = rounds.start_round(self.campaign, contributor)
        for turn in rounds.get_turns(round_):
            turn.clip = self._create_clip(round_.contributor, turn)
            turn.save()
            append_decision(turn.clip, outcome="clean", reference=turn.text, source="import")
        return round_, token

    def _create_clip(self, contributor, turn):
        recording = replace(self._recording, upload_sha256=uuid4().hex, fingerprint=uuid4().hex)
        with store_clip(
            recording, contributor=contributor, prompt_text=turn.text, prompt=turn.prompt, tier=1
        ) as clip:
            heard = f"{self.text}Something else"
            clip.transcripts.create(panel_index=0, recogniser=f"{self.text}model", text=heard)
            clip.points, clip.state = 50, Clip.State.REVIEW
            clip.save()
        return clip

    def _make_prompt_kinds(self):
        """Add retired name and answer prompts, so that no round draws them, with a clip each."""
        prompts = self.campaign.tiers.first().prompts
        name = prompts.create(
            text=f"{self.text}What is this?",
            kind="name",
            pattern="{bun|cob}",
            image=store_image(self.campaign, "bun.png", create_png()),
            image_alt=f"{self.text}Bread",
            retired=True,
        )
        answer = prompts.create(text=f"{self.text}What did you eat?", kind="answer", retired=True)
        self.answer_round = self.owner.rounds.create(
            campaign=self.campaign, started_at=self.round.started_at
        )
        for position, prompt in enumerate((answer, name), 1):
            turn = self.answer_round.turns.create(
                position=position, prompt=prompt, text=prompt.text, kind=prompt.kind, tier=1
            )
            turn.clip = self.name_clip = self._create_clip(self.owner, turn)
            turn.save()

    def _make_reviews(self):
        turn = rounds.get_turn(self.round, 1)
        self.waiting_clip = self._create_clip(self.stranger, turn)
        self.reviewed_clip = self._create_clip(self.stranger, turn)
        answer = reviewing.Answer(0, "clean", f"{self.text}We said", heard=True, seconds=4)
        reviewing.submit_answer(reviewing.Caller(self.reviewer), self.reviewed_clip.pk, answer)
        reviewing.add_note(reviewing.Caller(self.reviewer), self.clip.pk, f"{self.text}A note")
        reviewing.flag_prompt(reviewing.Caller(self.reviewer), self.clip.pk, f"{self.text}A typo")
        abuser = self._play_round(None)[0].contributor
        bulk.reject_all_clips(abuser, reviewer=self.maintainer)
        self.rejection = abuser.bulk_rejections.get()

    def _make_release(self, release):
        options = freezing.FreezeOptions(allow_undecided=True, publisher=f"{self.text}Publisher")
        self.release = release or freezing.freeze_release(self.campaign, "world", options)
        if not self.release.builds.filter(state=Progress.DONE).exists():
            building.request_build(self.release, DEFAULT_FORMAT)
            run_jobs("release_build")
        publishing.set_public(self.release, public=True)
        self.release.refresh_from_db()
        self.build = self.release.builds.filter(state=Progress.DONE).first()
        self.copy = self.release.copies.create(
            build=self.build, kind=Copy.Kind.DIRECTORY, address=f"/{self.text}", state=Progress.DONE
        )

    def _make_benchmark(self, benchmark):
        self.clean_texts = dict(
            surveys.get_clean_entries(self.release).values_list("clip_id", "text")
        )
        if benchmark is None:
            files = {
                f"{self.text}{name}": UploadedPredictions(
                    "predictions.csv",
                    name,
                    [(1, str(pk), hear(text)) for pk, text in self.clean_texts.items()],
                    "prediction",
                )
                for name, hear in {
                    "Good": lambda text: text.partition(" ")[2],
                    "Poor": lambda text: f"{text[:12]} {self.text}",
                }.items()
            }
            benchmark = lifecycle.start_benchmark(self.release, [], files)
            run_jobs("benchmark")
            benchmark.refresh_from_db()
        benchmark.is_public = True
        benchmark.save(update_fields=["is_public"])
        self.benchmark = benchmark

    def _make_charts(self):
        if Survey.objects.filter(release=self.release).exists():
            return
        Survey.objects.create(release=self.release, state=Progress.DONE, words=list(VOWELS))
        entries = list(surveys.get_clean_entries(self.release).values_list("pk", flat=True))
        Measurement.objects.bulk_create((Measurement(entry_id=pk) for pk in entries), 2000)
        vowels = (
            MeasuredVowel(
                entry_id=pk,
                name=word,
                label="AA",
                duration=0.1,
                f1=f1 + pk % 40,
                f2=f2 + pk % 90,
                f1_z=(f1 + pk % 40 - 520) / 130,
                f2_z=(f2 + pk % 90 - 1200) / 500,
            )
            for pk in entries
            for word, (f1, f2) in VOWELS.items()
        )
        MeasuredVowel.objects.bulk_create(vowels, 2000)

    def _make_studies(self):
        self.study = _open_study(self._create_rhyme_test(pairs=4))
        self.condition = self.study.conditions.get()
        self.draft_study = self._create_rhyme_test(pairs=1)
        self.accent_study = studies.create_study(
            "xab", title=f"{self.text}Accents", accepted_origins="Scotland"
        )
        files = studies.make_xab_files(2)
        rows = [
            {side: f"{side}/{n}.wav" for side in "xab"}
            | {"text": f"{self.text}A bird", "system_a": f"{self.text}a", "system_b": "b"}
            for n in range(2)
        ]
        with studies.make_upload(files | {"trials.csv": studies.encode_table(rows)}) as upload:
            studies.comparisons.import_comparisons(self.accent_study, upload)
        _open_study(self.accent_study)
        studies.complete_session_in_bulk(self.study)
        self.listener = studies.complete_session_in_bulk(
            self.accent_study,
            lambda trial: (
                f"{self.text} Scotland"
                if trial.role == "origin"
                else studies.answer_correctly(trial)
            ),
        )

        listener, owners = sessions.start_session(self.study, sessions.Referral())
        self.listener_tokens = {
            "owner": owners,
            "stranger": sessions.start_session(self.study, sessions.Referral())[1],
        }
        listener = sessions.answer_questionnaire(listener, studies.ELIGIBLE_ANSWERS)
        sessions.fetch_sound(listener, 1, 0)
        studies.backdate_trial(listener)

    def _create_rhyme_test(self, pairs):
        small = {"practice_items": 1, "validation_items": 2, "hearing_triplets": 0}
        study = studies.create_study(title=f"{self.text}Rhymes", **small)
        with studies.make_upload(studies.make_design_files(pairs)) as upload:
            studies.designs.import_design(study, upload, prepared=True)
        study.conditions.update(name=f"{self.text}Wideband")
        study.items.update(feature=f"{self.text}voicing")
        return study


@pytest.fixture
def world(campaign):
    campaign.tiers.first().prompts.create(text="One to swap for.")
    return World(campaign)


def _open_study(study):
    run_jobs("stimuli")
    studies.lifecycle.open_study(study)
    return study
