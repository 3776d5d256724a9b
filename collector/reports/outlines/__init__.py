"""Country outlines from Natural Earth. See CREDITS.md."""

import gzip
import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from collector.stats.intervals import Floats

CREDIT = "Natural Earth"
FILE_NAME = "countries.json.gz"
STEPS_PER_DEGREE = 500


@dataclass(frozen=True, eq=False)
class Territory:
    """The polygons of one map: a mainland with its islands, or an overseas territory.

    A ring is an array of (longitude, latitude). Longitudes are unwrapped, and may exceed 180.
    """

    rings: tuple[Floats, ...]


@cache
def _load_countries() -> dict[str, list[list[list[int]]]]:
    return dict(json.loads(gzip.decompress(files(__name__).joinpath(FILE_NAME).read_bytes())))


def get_territories(country: str) -> tuple[Territory, ...]:
    """Return the territories of ISO 3166 code `country`, largest first; empty if unknown."""
    code = country.strip().upper()
    code = "GB" if code == "UK" else code
    return _decode_territories(code) if code in _load_countries() else ()


@cache
def _decode_territories(code: str) -> tuple[Territory, ...]:
    return tuple(
        Territory(tuple(np.reshape(ring, (-1, 2)).cumsum(0) / STEPS_PER_DEGREE for ring in rings))
        for rings in _load_countries()[code]
    )
