"""Fast generation of a large synthetic corpus for benchmarks. Import after `django.setup()`.

The clips share a few audio files, so their audio does not match their text.
"""

import json
import random
import uuid
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.utils import timezone

from collector.corpus import intake, storage
from collector.corpus.models import Clip, Consent, Contributor, Decision, Transcript
from collector.game.models import Nickname, Round, Turn
from collector.verification.models import Panel, Verdict
from prompts.creation import install_packs
from prompts.models import Campaign, Prompt
from prompts.postcodes import get_enclosing_prefixes, truncate_prefix
from review.desk import second_opinions, spot_checks
from review.desk.models import SecondOpinion, SpotCheck
from tests.support import SHARED
from tests.support.voice import synthesise_wav

# (state, who decided): share of the clips
OUTCOME_WEIGHTS = {
    ("clean", "panel"): 0.50,
    ("clean", "reviewer"): 0.24,
    ("raw", "reviewer"): 0.04,
    ("rejected", "reviewer"): 0.02,
    ("review", ""): 0.19,
    ("unusable", ""): 0.01,
}
REASONS = {"clean": "", "raw": "restart", "rejected": "wrong_text"}
CLIPS_PER_CONTRIBUTOR = 6
CLIPS_PER_ROUND = 3
ON_LEADERBOARD = 0.3
ABANDONED = 0.2  # contributors who also began a round and read nothing
BATCH = 5000


def seed_corpus(clips=100_000, *, slug="en", recordings=8, random_seed=0):
    """Add `clips` clips, dated over the last 30 days, to the campaign `slug`, and return it.

    Its reviewers are the users `reviewer-1` to `reviewer-4`.
    """
    install_packs()
    campaign = Campaign.objects.get(slug=slug)
    chance = random.Random(f"{random_seed} {slug} {Clip.objects.count()}")
    with transaction.atomic():
        seeder = Seeder(campaign, chance, recordings)
        people = seeder.contributors(max(1, clips // CLIPS_PER_CONTRIBUTOR))
        for number in range(clips):
            age = timedelta(days=30) * (1 - number / clips) + timedelta(hours=2)
            seeder.clip(people[number * len(people) // clips], seeder.now - age)
            if number % BATCH == BATCH - 1:
                seeder.rows.flush()
        seeder.rows.flush()
        seeder.add_second_opinions()
    run_database_maintenance()
    return campaign


def run_database_maintenance():
    """Run `VACUUM ANALYZE` on PostgreSQL or a WAL checkpoint on SQLite, as on a live site."""
    postgres = connection.vendor == "postgresql"
    with connection.cursor() as cursor:
        if not connection.in_atomic_block:
            cursor.execute("VACUUM ANALYZE" if postgres else "PRAGMA wal_checkpoint(TRUNCATE)")


class Rows:
    """Batched raw INSERTs, faster than `bulk_create`. Omitted fields take their defaults."""

    def __init__(self):
        self.waiting = {}
        self.defaults = {}

    def add(self, model, **values):
        if model not in self.defaults:
            self.defaults[model] = {
                field.column: field.get_db_prep_save(field.get_default(), connection)
                for field in model._meta.concrete_fields
                if field is not model._meta.auto_field
            }
        self.waiting.setdefault(model, []).append(tuple((self.defaults[model] | values).values()))

    def flush(self):
        with connection.cursor() as cursor:
            for model, rows in self.waiting.items():
                columns = ", ".join(map(connection.ops.quote_name, self.defaults[model]))
                marks = ", ".join(["%s"] * len(self.defaults[model]))
                table = model._meta.db_table
                cursor.executemany(f"INSERT INTO {table} ({columns}) VALUES ({marks})", rows)
        self.waiting = {}


@dataclass(frozen=True)
class Take:
    """The `Clip` column values of one stored recording."""

    columns: dict

    def get_word_times(self, text):
        start, end, words = self.columns["speech_start"], self.columns["speech_end"], text.split()
        step = (end - start) / len(words)
        return [
            {"text": word, "start": start + n * step, "end": start + (n + 1) * step}
            | {"doubt": 0.7 if n == len(words) // 2 else 0.1, "doubtful": n == len(words) // 2}
            for n, word in enumerate(words)
        ]


def store_takes(campaign, prompts, count):
    real = sorted((SHARED / f"{campaign.slug}-commonvoice" / "clips").glob("*"))
    for path in real[:count] or [synthesise_wav(prompt.text) for prompt in prompts[:count]]:
        found = intake.decode_upload(path.read_bytes())
        sha256 = intake.compute_sha256(found.master)
        name = f"clips/seeded/{sha256}.flac"
        storage.save_file(name, found.master)
        yield Take(
            {
                "audio": name,
                "sha256": sha256,
                "duration": found.duration,
                "sample_rate": found.sample_rate,
                "speech_start": found.speech.start,
                "speech_end": found.speech.end,
            }
        )


class Seeder:
    def __init__(self, campaign, chance, recordings):
        self.campaign, self.chance, self.rows, self.now = campaign, chance, Rows(), timezone.now()
        self.prompts = list(Prompt.objects.filter(tier__campaign=campaign).select_related("tier"))
        self.takes = list(store_takes(campaign, self.prompts, recordings))
        self.words = {}
        self.playing = (None, None, 0)  # contributor, round, the last position
        self.recognisers = campaign.recognisers[: campaign.panel_size]
        self.reviewers = [
            User.objects.get_or_create(username=f"reviewer-{n}", is_staff=True)[0].pk
            for n in range(1, 5)
        ]
        self.stamp = connection.ops.adapt_datetimefield_value
        since = self.now - timedelta(days=31)
        panel_fields = {"recognisers": self.recognisers, "ready": True, "threshold_set_at": since}
        Panel.objects.get_or_create(campaign=campaign, defaults=panel_fields)

    def hex(self, bits=256):
        return f"{self.chance.getrandbits(bits):0{bits // 4}x}"

    def generate_id(self):
        return uuid.UUID(self.hex(128), version=4).hex

    def contributors(self, count):
        sizes = dict(self.campaign.regions.order_by("prefix").values_list("prefix", "postcodes"))
        wider = {
            code
            for prefix in sizes
            for code in get_enclosing_prefixes(self.campaign.country, prefix)[1:]
        }
        finest = {
            truncate_prefix(self.campaign, code): n
            for code, n in sizes.items()
            if code not in wider
        }
        prefixes = self.chance.choices(list(finest), list(finest.values()), k=count)
        consent = self.campaign.consent_text.pk
        ids = [self.generate_id() for _ in prefixes]
        for pk, prefix in zip(ids, prefixes, strict=True):
            self.rows.add(
                Contributor,
                id=pk,
                campaign_id=self.campaign.pk,
                token_hash=self.hex(),
                prefix=prefix if self.chance.random() < 0.85 else "",
                gender=self.chance.choice(["female", "male", ""]),
            )
            self.rows.add(Consent, contributor_id=pk, text_id=consent)
            if self.chance.random() < ON_LEADERBOARD:
                self.rows.add(Nickname, contributor_id=pk, name=f"Player {self.hex(16)}")
            if self.chance.random() < ABANDONED:
                for prompt in self.chance.choices(self.prompts, k=CLIPS_PER_ROUND):
                    self.turn(pk, prompt, None, self.now - timedelta(days=1))
        return ids

    def turn(self, contributor, prompt, clip, at):
        player, round_, position = self.playing
        if player != contributor or position == CLIPS_PER_ROUND:
            round_, position = self.generate_id(), 0
            owner = {"campaign_id": self.campaign.pk, "contributor_id": contributor}
            self.rows.add(
                Round, id=round_, share_id=self.hex(64), started_at=self.stamp(at), **owner
            )
        self.playing = (contributor, round_, position + 1)
        self.rows.add(
            Turn,
            round_id=round_,
            position=position + 1,
            prompt_id=prompt.pk,
            text=prompt.text,
            tier=prompt.tier.level,
            tier_name=prompt.tier.name,
            clip_id=clip,
        )

    def alter_text(self, text):
        words = text.split()
        other = self.chance.choice(self.chance.choice(self.prompts).text.split()[1:] or ["so"])
        words[self.chance.randrange(len(words))] = other.strip(".,!?")
        return " ".join(words)

    def clip(self, contributor, at):
        chance, pk = self.chance, self.generate_id()
        add = partial(self.rows.add, clip_id=pk)
        prompt, take = chance.choice(self.prompts), chance.randrange(len(self.takes))
        ((state, source),) = chance.choices(list(OUTCOME_WEIGHTS), list(OUTCOME_WEIGHTS.values()))
        verdict = {"panel": "accepted", "reviewer": "review"}.get(source, state)
        lot = chance.random()
        # Only the most recent spot checks are still pending.
        checked = source == "panel" and lot < spot_checks.LATER_SHARE and (self.now - at).days > 5
        changed = chance.random() < (0.006 if checked else 0.2 * (source == "reviewer"))
        reference = "" if not source else self.alter_text(prompt.text) if changed else prompt.text
        self.rows.add(
            Clip,
            id=pk,
            campaign_id=self.campaign.pk,
            contributor_id=contributor,
            prompt_id=prompt.pk,
            prompt_text=prompt.text,
            tier=prompt.tier.level,
            recorded_at=self.stamp(at),
            scored_at=self.stamp(at + timedelta(seconds=1)),
            upload_sha256=self.hex(),
            fingerprint=self.hex(),
            state=state,
            reference=reference,
            decided_by="reviewer" if checked else source,
            version=bool(source) + checked,
            points=0 if verdict != "review" or state == "rejected" else chance.randrange(5, 60),
            **self.takes[take].columns,
        )
        self.turn(contributor, prompt, pk, at)
        for index, name in enumerate(self.recognisers):
            heard = self.alter_text(prompt.text) if verdict == "review" else prompt.text
            add(
                Transcript,
                seat=index,
                recogniser=name,
                text="" if state == "unusable" else heard,
            )
        if (prompt.pk, take) not in self.words:
            self.words[prompt.pk, take] = json.dumps(self.takes[take].get_word_times(prompt.text))
        add(
            Verdict,
            outcome=verdict,
            rule="exact",
            recognisers=json.dumps(self.recognisers),
            suggestion=prompt.text,
            words=self.words[prompt.pk, take],
            lot=lot,
            created_at=self.stamp(at + timedelta(seconds=2)),
        )
        decide = partial(add, Decision, outcome=state)
        if source == "panel":
            soon = self.stamp(at + timedelta(seconds=3))
            by_panel = {"source": "panel", "rule": "exact", "state_before": "pending"}
            decide(version=1, reference=prompt.text, created_at=soon, **by_panel)
        if checked or source == "reviewer":
            decide(
                version=1 + checked,
                reference=reference,
                reason=REASONS[state],
                source="reviewer",
                reviewer_id=chance.choice(self.reviewers),
                seconds=chance.lognormvariate(1.9, 0.4),
                state_before="clean" if checked else "review",
                reference_before=prompt.text if checked else "",
                decided_by_before="panel" if checked else "",
                created_at=self.stamp(at + timedelta(hours=1)),
            )
        if checked:
            found = {"accepted": prompt.text, "wrong": changed}
            self.rows.add(SpotCheck, verdict_id=pk, campaign_id=self.campaign.pk, **found)

    def add_second_opinions(self):
        """Sample decisions at `SAMPLE_RATE` for second opinions; complete 90%, all agreeing."""
        made = Decision.objects.filter(
            clip__campaign=self.campaign, source="reviewer", second_opinion=None
        ).values_list("pk", "clip", "reviewer", "outcome", "reference")
        drawn = []
        for pk, clip, reviewer, outcome, reference in made.order_by("pk"):
            if self.chance.random() < second_opinions.SAMPLE_RATE:
                opinion = SecondOpinion(first_id=pk, clip_id=clip, campaign=self.campaign)
                if self.chance.random() < 0.9:
                    opinion.reviewer_id = next(r for r in self.reviewers if r != reviewer)
                    opinion.outcome, opinion.reference = outcome, reference
                    opinion.agrees, opinion.given_at = True, self.now
                drawn.append(opinion)
        SecondOpinion.objects.bulk_create(drawn)
