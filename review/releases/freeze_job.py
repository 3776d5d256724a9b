"""The job that freezes, and then builds, a version requested in the browser."""

from dataclasses import asdict, replace

from django.db import transaction

from collector.errors import InputError
from collector.jobs.claims import Claim
from collector.jobs.queue import enqueue
from prompts.models import Campaign
from review.releases import building, freezing
from review.releases.models import Release


def request_release(
    campaign: Campaign,
    version: str,
    options: freezing.FreezeOptions,
    format_name: str,
    *,
    masters: bool,
) -> Release:
    freezing.validate_request(campaign, version, options)
    payload = asdict(replace(options, cutoff=None))  # the release row stores the cut-off
    # PostgreSQL reorders JSON keys, and their order breaks ties between splits.
    payload["shares"] = list(options.shares.items())
    with transaction.atomic():
        release = freezing.create_release(campaign, version, options)
        enqueue(
            freezing.JOB_KIND, release.pk, payload | {"format": format_name, "masters": masters}
        )
    return release


def run_freeze_job(claim: Claim) -> None:
    releases = Release.objects.filter(pk=claim.key).select_related("campaign")
    release, payload = releases.first(), claim.payload
    if release is None:
        return
    options = freezing.FreezeOptions(
        allow_undecided=payload["allow_undecided"],
        shares=dict(payload["shares"]),
        publisher=payload["publisher"],
        hold_out_prompts=payload.get("hold_out_prompts", False),  # absent in jobs of 0.1.0
    )
    try:
        if release.state == Release.State.FREEZING:
            freezing.complete_freeze(release, options, claim.atomic)
        building.request_build(release, payload["format"], masters=payload["masters"])
    except InputError:
        # A concurrent discard or withdrawal is not a job failure.
        if releases.filter(state=Release.State.FREEZING).exists():
            raise
