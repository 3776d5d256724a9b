"""The release formats. This package does not query the database."""

from review.releases.formats.commonvoice import COMMON_VOICE
from review.releases.formats.jsonl import AUDIOFOLDER, NEMO
from review.releases.formats.kaldi import KALDI
from review.releases.formats.lhotse import LHOTSE
from review.releases.formats.parquet import PARQUET

FORMATS = {each.name: each for each in (PARQUET, AUDIOFOLDER, COMMON_VOICE, NEMO, KALDI, LHOTSE)}
DEFAULT_FORMAT = PARQUET.name
