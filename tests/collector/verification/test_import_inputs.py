"""Segments and spreadsheet postcodes in `import_clips`."""

from io import StringIO

import pytest
from django.core.management import call_command

from collector.corpus.models import Clip, Contributor
from collector.corpus.withdrawal import withdraw_clips
from tests.support.corpus import PROMPTS
from tests.support.voice import synthesise_wav


@pytest.fixture
def import_manifest(campaign, tmp_path):
    (tmp_path / "a.wav").write_bytes(synthesise_wav(PROMPTS[0]).read_bytes())

    def run_import(*lines):
        (tmp_path / "manifest.csv").write_text("\n".join(lines))
        output = StringIO()
        options = {"campaign": campaign.slug, "references": True}
        call_command(
            "import_clips", tmp_path / "manifest.csv", **options, stdout=output, stderr=output
        )
        return output.getvalue()

    return run_import


def test_segments_are_imported_and_withdrawn_separately(import_manifest):
    lines = ["file,text,speaker,start,end", "a.wav,One,s1,0,1.25", "a.wav,Two,s1,1.25,2"]
    import_manifest(*lines)
    durations = dict(Clip.objects.values_list("reference", "duration"))
    assert durations == pytest.approx({"One": 1.25, "Two": 0.75}, abs=0.001)
    withdraw_clips(Clip.objects.filter(reference="One"))
    output = import_manifest(*lines, "a.wav,Three,s1,0.5,1.5")
    assert "line 2: a@0.wav: Its contributor has withdrawn it" in output
    assert "1 added, 2 skipped" in output


@pytest.mark.parametrize(
    ("country", "heading", "regions", "expected"),
    [
        ("FI", "region", ["40100", "530", "2100.0"], ["401", None, "021"]),
        ("FI", "postcode", ["530", "2100"], [None, "021"]),
        ("FI", "region", ["401", "530"], ["401", "530"]),
        ("FI", "region", ["00100", "530"], ["001", "530"]),
        ("DE", "region", ["1067", "114"], ["010", "114"]),
        ("SE", "region", ["11455", "981"], ["114", "981"]),
    ],
)
def test_postcode_without_leading_zeros_is_restored_or_rejected(
    campaign, import_manifest, country, heading, regions, expected
):
    campaign.country, campaign.prefix_length = country, 3
    campaign.save()
    rows = [f"a.wav,Text,{region},{region}" for region in regions]
    output = import_manifest(f"file,text,speaker,{heading}", *rows)
    prefixes = dict(Contributor.objects.values_list("imported_as", "prefix"))
    assert [prefixes.get(region) for region in regions] == expected
    assert output.count("lost its leading zeros") == expected.count(None)
