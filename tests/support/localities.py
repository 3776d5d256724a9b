"""Contributors with localities, and a snapshot of the public output about them."""

import json
import re
from dataclasses import asdict
from uuid import uuid4

from django.test import Client

from collector.corpus.models import Clip, Contributor
from prompts.regions import set_dialect_areas
from review.benchmark.corpora import load_release_corpus
from review.releases import freezing
from review.releases.documents import build_documents
from review.releases.formats import FORMATS

PLACES_TABLE = """\
Municipality;County;Latitude;Longitude;Population
Zürich;Zürich;47,37;8,54;420000
Bern;Bern;46,95;7,45;134000
Thun;Bern;46,76;7,63;43000
Buchs;St. Gallen;47,17;9,48;13000
Buchs;Aargau;47,39;8,08;8000
""".encode()
REGION_ROWS = [
    ("EH", "Edinburgh", "Lothian", "Scotland", 55.95, -3.19, 900_000),
    ("G", "Glasgow", "Lanarkshire", "Scotland", 55.86, -4.25, 1_200_000),
    ("AB", "Aberdeen", "Aberdeenshire", "Scotland", 57.14, -2.1, 500_000),
    ("B", "Birmingham", "Warwickshire", "Midlands", 52.48, -1.9, 2_000_000),
    ("CV", "Coventry", "Warwickshire", "Midlands", 52.41, -1.51, 850_000),
]


def create_region_table(campaign):
    for prefix, town, county, _, latitude, longitude, population in REGION_ROWS:
        campaign.regions.create(
            prefix=prefix,
            town=town,
            county=county,
            latitude=latitude,
            longitude=longitude,
            population=population,
        )
    set_dialect_areas(campaign, {row[0]: row[3] for row in REGION_ROWS})


def create_speaker(campaign, prefix, state="clean", clip_id=None, **fields):
    """Create a contributor at `prefix` with one clip in `state`; only builds need its audio."""
    contributor = Contributor.objects.create(
        campaign=campaign, token_hash=uuid4().hex, prefix=prefix, **fields
    )
    Clip.objects.create(
        id=clip_id or uuid4(),
        campaign=campaign,
        contributor=contributor,
        prompt_text="Hello.",
        reference="Hello.",
        state=state,
        decided_by="import",
        audio=f"clips/{contributor.pk}.flac",
        duration=1,
        sample_rate=16000,
        speech_start=0,
        speech_end=1,
    )
    return contributor


def create_speakers(campaign, prefixes, **fields):
    return [create_speaker(campaign, prefix, **fields) for prefix in prefixes]


def publish_release(campaign, version):
    """Freeze `campaign` as `version` and mark the release as built and public."""
    release = freezing.freeze_release(
        campaign, version, freezing.FreezeOptions(allow_undecided=True)
    )
    freezing.mark_clips_released(release)
    freezing.mark_ready(release)
    campaign.releases.filter(pk=release.pk).update(is_public=True)
    release.refresh_from_db()
    return release


def get_released_values(release, contributors, field="region"):
    values = dict(release.entries.values_list("clip__contributor", field))
    return [values[contributor.pk] for contributor in contributors]


def get_map_page(campaign):
    response = Client().get(f"/c/{campaign.slug}/map/")
    assert response.status_code == 200
    return response.text


def get_public_output(campaign):
    """Return `campaign`'s public output, without the CSRF token, speaker ids and cut-off time."""
    output = {"map": re.sub(r'"[A-Za-z0-9]{64}"', "", get_map_page(campaign))}
    output["removals"] = Client().get("/datasets/removed.txt").getvalue()
    for release in campaign.releases.public():
        release.about["cutoff"] = "2027-01-01T00:00:00+00:00"
        corpus = load_release_corpus(release, "test")
        output[release.version] = {
            "documents": build_documents(release, FORMATS["parquet"], masters=False),
            "rows": list(release.entries.order_by("pk").values_list("clip", "region", "dialect")),
            "benchmark": json.dumps(
                {clip.id: clip.location and asdict(clip.location) for clip in corpus.clips},
                sort_keys=True,
            ),
        }
    return output
