"""Croissant 1.0 metadata, which dataset search engines read."""

from collections.abc import Mapping
from typing import Any

from review.releases.card_text import format_citation, format_summary
from review.releases.formats.rows import Format, get_columns, get_format_version

Json = dict[str, Any]

_CROISSANT_TERMS = (
    *("citeAs", "column", "extract", "field", "fileProperty", "fileObject", "fileSet", "format"),
    *("includes", "isLiveDataset", "jsonPath", "key", "md5", "parentField", "path", "recordSet"),
    *("references", "regex", "repeated", "replace", "separator", "source", "subField", "transform"),
)
CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _CROISSANT_TERMS},
}
DATA_TYPES = {"string": "sc:Text", "float64": "sc:Float", "int64": "sc:Integer"}


def build_metadata(about: Mapping[str, Any], dataset_format: Format) -> Json:
    """Return JSON-LD with one file set and one record set per configuration."""
    file_sets, record_sets = [], []
    for configuration, counts in about["configurations"].items():
        name = f"{about['language']}-{configuration}"
        patterns = {
            pattern
            for split in counts["splits"]
            for pattern in dataset_format.list_manifests(about["language"], configuration, split)
        }
        file_sets.append(
            {
                "@type": "cr:FileSet",
                "@id": f"{name}-files",
                "name": f"{name}-files",
                "encodingFormat": dataset_format.media_type,
                "includes": sorted(patterns),
            }
        )
        record_sets.append(
            {
                "@type": "cr:RecordSet",
                "@id": name,
                "name": name,
                "field": _build_fields(name, dataset_format, about),
            }
        )
    links = {"url": about["address"], "license": about["licence_url"] or about["licence"]}
    if not links["url"] and get_format_version(about) >= 2:
        # The specification requires `url`. Relative to croissant.json, this is the dataset card.
        links["url"] = "README.md"
    return {
        "@context": CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": f"{about['campaign']}-{about['version']}",
        "alternateName": about["name"],
        "description": format_summary(about),
        "version": about["version"],
        "datePublished": about["date"],
        "inLanguage": about["language"],
        "creator": {"@type": "sc:Organization", "name": about["publisher"]},
        "citeAs": format_citation(about),
        **{key: value for key, value in links.items() if value},
        "distribution": file_sets,
        "recordSet": record_sets,
    }


def _build_fields(record_set: str, dataset_format: Format, about: Mapping[str, Any]) -> list[Json]:
    def build_field(name: str, column: str, data_type: str, description: str) -> Json:
        return {
            "@type": "cr:Field",
            "@id": f"{record_set}/{name}",
            "name": name,
            "description": description,
            "dataType": data_type,
            "source": {"fileSet": {"@id": f"{record_set}-files"}, "extract": {"column": column}},
        }

    fields = [
        build_field(
            name, dataset_format.get_column_name(name, about), DATA_TYPES[arrow_type], description
        )
        for name, (arrow_type, description) in get_columns(about).items()
    ]
    if dataset_format.audio_column == "audio":
        audio = build_field("audio", "audio", "sc:AudioObject", "The recording, as mono FLAC")
        audio["source"]["transform"] = {"jsonPath": "bytes"}
    else:
        description = f"The recording's mono {dataset_format.audio_codec} file"
        audio = build_field("audio", dataset_format.audio_column, "sc:Text", description)
    return [audio, *fields]
