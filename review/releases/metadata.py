"""The metadata that is frozen with a release as `Release.about`."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.conf import settings
from django.db.models import Count, F
from django.urls import reverse
from django.utils import timezone

from collector.corpus.models import Decision, Transcript
from collector.speech.model_names import get_public_name
from collector.speech.text.normalisation import normalise_text
from review.desk.spot_checks import count_spot_checks
from review.releases.coverage import Coverage
from review.releases.formats.rows import Row
from review.releases.models import Entry, Release

Metadata = dict[str, Any]
Position = Mapping[str, Any]


def build_identity(release: Release) -> Metadata:
    """Return the version, date and URLs of `release`: the metadata that a reissue replaces."""
    site = settings.SITE_URL
    return {
        "version": release.version,
        "date": timezone.localdate().isoformat(),
        "address": site + release.public_url if site else "",
        "removal_list": site + reverse("releases:removals"),
    }


def build_provenance(release: Release, coverage: Coverage, publisher: str) -> Metadata:
    """Return the metadata on the origin and verification of the clips in `release`."""
    campaign = release.campaign
    consents = campaign.consent_texts.filter(
        licence=campaign.licence, consents__contributor__clips__entries__release=release
    )
    transcripts = Transcript.objects.filter(clip__entries__release=release).order_by()
    panel_decisions = Decision.objects.filter(
        clip__entries__release=release, source=Decision.Source.PANEL, version=F("clip__version")
    )
    state_counts, checks = asdict(coverage), count_spot_checks(campaign)
    return {
        "name": campaign.name,
        "campaign": campaign.slug,
        "publisher": " ".join(publisher.split()) or f"Contributors to {campaign.name}",
        "language": campaign.language,
        "recogniser_language": campaign.speech_language.code,
        "country": campaign.country,
        "spellings": campaign.spellings,
        "licence": campaign.licence,
        "licence_url": campaign.consent_text.licence_url or get_licence_url(campaign.licence),
        "cutoff": release.cutoff.isoformat(),
        "left_out": {
            key: state_counts[key] for key in ("undecided", "rejected", "unusable", "other_licence")
        },
        "tier_names": {str(tier.level): tier.name for tier in campaign.tiers.all()},
        "consent": list(consents.distinct().order_by("version").values("version", "text")),
        "imported": count_imported_clips(release),
        "panel": sorted(
            set(map(get_public_name, transcripts.values_list("recogniser", flat=True).distinct()))
        ),
        "rules": dict(panel_decisions.order_by().values_list("rule").annotate(clips=Count("*"))),
        "spot_checks": {"checked": checks.checked, "wrong": checks.wrong},
    }


def count_imported_clips(release: Release) -> int:
    return release.entries.exclude(clip__contributor__imported_as="").count()


def get_licence_url(licence: str) -> str:
    family, _, version = licence.lower().rpartition("-")
    if family == "cc0":
        return f"https://creativecommons.org/publicdomain/zero/{version}/"
    if family.startswith("cc-by"):
        return f"https://creativecommons.org/licenses/{family.removeprefix('cc-')}/{version}/"
    return ""


@dataclass
class _Size:
    clip_count: int = 0
    clean_count: int = 0
    seconds: float = 0
    speakers: set[str] = field(default_factory=set)

    def add_row(self, row: Row) -> None:
        self.clip_count += 1
        self.clean_count += row.configuration == "clean"
        self.seconds += row.duration
        self.speakers.add(sys.intern(row.speaker))

    def to_dict(self) -> Metadata:
        hours = round(self.seconds / 3600, 4)
        return {"clips": self.clip_count, "speakers": len(self.speakers), "hours": hours}


def compute_statistics(rows: Iterable[Row], positions: Mapping[str, Position]) -> Metadata:
    """Return the counts of `rows` in one pass. `positions` maps region labels to coordinates."""
    totals, regions = defaultdict[str, _Size](_Size), defaultdict[str, _Size](_Size)
    tiers, subsets = defaultdict[int, _Size](_Size), defaultdict[tuple[str, str], _Size](_Size)
    # Counted by hash, so that memory does not depend on the prompts' length.
    prompts = defaultdict[tuple[str, str], Counter[int]](Counter)
    sources, corrected_count = Counter[str](), 0
    for row in rows:
        for name in row.configurations:
            totals[name].add_row(row)
            subsets[name, row.split].add_row(row)
            prompts[name, row.split][hash(row.prompt)] += 1
        tiers[row.prompt_level or 0].add_row(row)
        regions[row.region].add_row(row)
        sources[row.verified_by] += 1
        if row.text != row.prompt:
            corrected_count += normalise_text(row.text) != normalise_text(row.prompt)
    configurations: Metadata = {
        name: size.to_dict() | {"splits": {}} for name, size in totals.items()
    }
    for (name, split), size in subsets.items():
        overlap = sum(n for key, n in prompts[name, split].items() if key in prompts[name, "train"])
        configurations[name]["splits"][split] = size.to_dict() | {"prompt_in_train": overlap}
    return {
        "configurations": configurations,
        "prompts": len(set[int]().union(*prompts.values())),
        "tiers": [
            {"level": level or None, "clean": size.clean_count} | size.to_dict()
            for level, size in sorted(tiers.items())
        ],
        "verified_by": dict(sources),
        "corrected": corrected_count,
        "regions": {
            label: {"speakers": len(size.speakers), **positions.get(label, {})}
            for label, size in regions.items()
            if label
        },
        "without_region": len(regions[""].speakers),
    }


def compute_diff(previous: Release, release: Release) -> Metadata:
    """Return the ids of clips that differ between `previous` and `release`, by change type."""
    diff: Metadata = {"added": [], "removed": [], "corrected": [], "moved": []}
    entries = Entry.objects.filter(release__in=[previous, release]).order_by("clip_id")
    rows = entries.values_list("clip_id", "release_id", "text", "configuration").iterator()
    for clip_id, group in groupby(rows, itemgetter(0)):
        _, release_ids, texts, configurations = map(set, zip(*group, strict=True))
        if len(release_ids) == 1:
            diff["added" if release.pk in release_ids else "removed"].append(str(clip_id))
        if len(texts) > 1:
            diff["corrected"].append(str(clip_id))
        if len(configurations) > 1:
            diff["moved"].append(str(clip_id))
    return {"since": previous.version, **diff}


def count_changes(changes: Sequence[Metadata]) -> Metadata:
    return {
        "changes": [
            {key: value if key == "since" else len(value) for key, value in step.items()}
            for step in changes
        ]
    }
