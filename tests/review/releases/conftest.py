from io import StringIO
from itertools import count

import pytest
from django.core.management import call_command

from tests.support.corpus import PROMPTS


@pytest.fixture
def clips(make_clip, make_contributor):
    """Return five clean clips, one raw and one rejected, from two contributors."""
    first, second = make_contributor(prefix="EH1"), make_contributor(prefix="EH2")
    return [
        *(make_clip(text, state="clean", contributor=first) for text in PROMPTS),
        make_clip(state="clean", reference="We walked to the store.", contributor=second),
        make_clip(PROMPTS[1], state="clean", contributor=second),
        make_clip(PROMPTS[2], state="raw", reference="The thir the farmer.", contributor=second),
        make_clip(state="rejected", contributor=second),
    ]


@pytest.fixture
def release(tmp_path, campaign):
    """Return a function that runs `release` and returns its new output directory.

    The function's `output` attribute holds stdout and stderr.
    """
    indexes = count()

    def run_command(version="1.0", *options, out=None):
        out = out or tmp_path / f"release-{next(indexes)}"
        output = StringIO()
        call_command(
            "release",
            campaign.slug,
            version,
            "--out",
            out,
            *options,
            stdout=output,
            stderr=output,
        )
        run_command.output = output.getvalue()
        return out

    return run_command


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("review.releases.formats.rows.BATCH_CLIPS", 4)
