"""Built-in campaigns, one directory each. Reading a pack needs no database."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from collector.speech.text.normalisation import Language

PACKS_DIRECTORY = Path(__file__).parent
SLUGS = ("sv", "en")


@dataclass(frozen=True)
class Pack:
    """The settings in campaign.toml. `directory` also has the prompts, regions and consent text."""

    directory: Path
    name: str
    language: str
    country: str
    licence: str
    colour: str
    prefix_length: int
    tiers: list[str]
    recognisers: list[str]
    panel_size: int
    spellings: list[list[str]]
    guidelines: str = ""

    @property
    def consent(self) -> str:
        return (self.directory / "consent.txt").read_text(encoding="utf-8")

    @property
    def dialect_prompts_path(self) -> Path:
        """The path of the optional table with prompts of every kind, imported only on request."""
        return self.directory / "dialect_prompts.tsv"

    @property
    def speech_language(self) -> Language:
        return Language(self.language, tuple(tuple(group) for group in self.spellings))


def find_pack(language: str) -> Pack | None:
    """Return the pack for `language`, ignoring its region subtag, or None."""
    slug = language.lower().replace("_", "-").partition("-")[0]
    return read_pack(slug) if slug in SLUGS else None


def read_pack(slug: str) -> Pack:
    with (PACKS_DIRECTORY / slug / "campaign.toml").open("rb") as file:
        return Pack(directory=PACKS_DIRECTORY / slug, **tomllib.load(file))
