import json
from collections import Counter

from collector.corpus.withdrawal import withdraw_contributor
from collector.tables.datasets import open_dataset
from prompts.models import Region
from review.releases.suppression import suppress_rare_values
from tests.support.corpus import run_jobs


def test_spellings_are_merged_and_rare_values_blanked():
    dialects = ["Scouse", "Scouse", "scouse ", "SCOUSE", "Scouse", "Geordie", ""]

    assert list(suppress_rare_values(dict(enumerate(dialects))).values()) == ["Scouse"] * 5 + [
        "",
        "",
    ]


def test_release_and_reissue_disclose_no_rare_detail(
    release, campaign, make_contributor, make_clip
):
    Region.objects.create(
        campaign=campaign, prefix="EH", town="Edinburgh", latitude=55.95, longitude=-3.19
    )
    common = [make_contributor(prefix="EH1", gender="female", dialect="Scots") for _ in range(5)]
    rare = make_contributor(prefix="EH9", age_band="80+", gender="other", dialect="Doric")
    make_contributor(prefix="EH9", gender="other")  # has no clip, so is not counted
    for contributor in [*common, *[rare] * 5]:
        make_clip(state="clean", contributor=contributor)

    directory = release("1.0", "--format", "nemo")

    def count_details(directory):
        recordings = open_dataset(directory).iterate_recordings()
        return Counter((r.region, r.age_band, r.gender, r.dialect) for r in recordings)

    assert count_details(directory) == {("EH1", "", "female", "Scots"): 5, ("", "", "", ""): 5}
    assert json.loads((directory / "release.json").read_text())["regions"]["EH1"]["lat"] == 55.95
    assert "<svg" in (directory / "map.svg").read_text()
    published = "".join(path.read_text() for path in directory.iterdir() if path.is_file())
    for secret in ("EH9", "Doric", rare.token, rare.token_hash[:14], rare.pk.hex[:8]):
        assert secret not in published

    withdraw_contributor(common[0])
    run_jobs("reissue")

    assert count_details(release("1.0-r1")) == {("EH1", "", "", ""): 4, ("", "", "", ""): 5}
