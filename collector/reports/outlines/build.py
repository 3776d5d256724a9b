"""Build the outline file. CREDITS.md gives the command and its two inputs."""

import gzip
import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from collector.reports.outlines import FILE_NAME, STEPS_PER_DEGREE
from collector.stats.intervals import Floats

# Places with a code of their own that Natural Earth files under another: west, south, east, north.
SUBDIVISION_BOUNDS = {
    "BQ": ("NL", -69, 11, -62, 18),
    "BV": ("NO", 2, -55, 4, -54),
    "CC": ("Indian Ocean Ter.", 96, -13, 98, -11),
    "CX": ("Indian Ocean Ter.", 105, -11, 106, -10),
    "GF": ("FR", -55, 1, -51, 6),
    "GP": ("FR", -62, 15.5, -60, 17),
    "MQ": ("FR", -62, 14, -60, 15),
    "RE": ("FR", 55, -22, 56, -20),
    "SJ": ("NO", -10, 74, 35, 81),
    "TK": ("NZ", -173, -10, -171, -8),
    "YT": ("FR", 44, -14, 46, -12),
}
# Shapes with no code, by the code that their inhabitants would give.
FALLBACK_CODES = {"Kosovo": "XK", "N. Cyprus": "CY", "Somaliland": "SO"}
# Dependencies that share their neighbour's postcodes.
SHARED_POSTCODES = {"FI": ["AX"], "GB": ["GG", "IM", "JE"]}
# Detail smaller than this share of a territory's extent would be under a pixel.
RELATIVE_TOLERANCE = 1 / 650


def read_rings(topology: Any, codes: dict[str, str]) -> dict[str, list[Floats]]:
    scale, shift = topology["transform"]["scale"], topology["transform"]["translate"]
    arcs = [np.cumsum(arc, axis=0) * scale + shift for arc in topology["arcs"]]
    countries = defaultdict(list)
    for shape in topology["objects"]["countries"]["geometries"]:
        name = shape["properties"]["name"]
        code = codes.get(shape.get("id")) or FALLBACK_CODES.get(name, name)
        for polygon in shape["arcs"] if shape["type"] == "MultiPolygon" else [shape["arcs"]]:
            ring = np.concatenate([arcs[i] if i >= 0 else arcs[~i][::-1] for i in polygon[0]])
            ring[:, 0] = np.unwrap(ring[:, 0], period=360)
            countries[code].append(ring)
    for code, (parent, west, south, east, north) in SUBDIVISION_BOUNDS.items():
        countries[code] = [
            ring
            for ring in countries[parent]
            if west < ring[0, 0] < east and south < ring[0, 1] < north
        ]
    for code, dependencies in SHARED_POSTCODES.items():
        countries[code] += [ring for each in dependencies for ring in countries[each]]
    return {code: rings for code, rings in sorted(countries.items()) if len(code) == 2}


def compute_area(ring: Floats) -> float:
    x, y = ring.T
    return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) * np.cos(np.radians(y.mean())) / 2)


def compute_gap(one: Floats, other: Floats) -> float:
    """Return the distance in degrees between the bounding boxes of `one` and `other`."""
    apart = np.maximum(0, np.maximum(one.min(0) - other.max(0), other.min(0) - one.max(0)))
    return float(np.hypot(apart[0] * np.cos(np.radians(one[:, 1].mean())), apart[1]))


def group_rings(rings: list[Floats]) -> list[list[Floats]]:
    """Cluster `rings` into territories, largest first; the distance threshold grows with area."""
    rings = sorted(rings, key=compute_area, reverse=True)
    centre = rings[0][:, 0].mean()
    remaining = [ring - (360 * round((ring[:, 0].mean() - centre) / 360), 0) for ring in rings]
    groups = []
    while remaining:
        members = [remaining.pop(0)]
        large_area = compute_area(members[0]) / 4
        max_gaps = [7 if compute_area(ring) > large_area else 2.2 for ring in remaining]
        for member in members:
            for index in reversed(range(len(remaining))):
                if compute_gap(member, remaining[index]) < max_gaps[index]:
                    members.append(remaining.pop(index))
                    del max_gaps[index]
        groups.append(members)
    return groups


def simplify_line(line: Floats, tolerance: float) -> Floats:
    """Simplify `line`, which may be a closed ring, with the Douglas-Peucker algorithm."""
    if len(line) < 3:
        return line
    chord, offsets = line[-1] - line[0], line - line[0]
    length = np.hypot(*chord)
    distances = np.abs(offsets @ (chord[1], -chord[0])) / length if length else np.hypot(*offsets.T)
    farthest_index = int(distances.argmax())
    if distances[farthest_index] <= tolerance:
        return line[[0, -1]]
    return np.vstack(
        [
            simplify_line(line[: farthest_index + 1], tolerance)[:-1],
            simplify_line(line[farthest_index:], tolerance),
        ]
    )


def encode_rings(rings: list[Floats]) -> list[list[int]]:
    """Simplify and delta-encode `rings`: small integers compress well."""
    points = np.concatenate(rings)
    aspect = np.array([np.cos(np.radians(points[:, 1].mean())), 1])
    tolerance = float(np.ptp(points * aspect, axis=0).max()) * RELATIVE_TOLERANCE
    simplified = [simplify_line(ring * aspect, tolerance)[:-1] / aspect for ring in rings]
    # Simplification removes every ring of a country of atolls.
    kept = [ring for ring in simplified if len(ring) > 2] or rings
    quantised = (np.round(ring * STEPS_PER_DEGREE).astype(int) for ring in kept)
    return [np.diff(ring, axis=0, prepend=0).ravel().tolist() for ring in quantised]


def main(atlas: Path, codes: Path) -> None:
    alpha_2 = {row[2]: row[0] for row in json.loads(codes.read_bytes())}
    countries = {
        code: [encode_rings(territory) for territory in group_rings(rings)]
        for code, rings in read_rings(json.loads(atlas.read_bytes()), alpha_2).items()
    }
    text = json.dumps(countries, separators=(",", ":"))
    Path(__file__).with_name(FILE_NAME).write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
