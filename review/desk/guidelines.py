"""The default reviewer guidelines, and the parser for a campaign's own."""

from dataclasses import dataclass, field

from prompts.models import Campaign

MAX_LENGTH = 20_000

DEFAULT = """\
# Dialect is not a misreading
Write the standard spelling of the word that the speaker meant, however they pronounce it.
“Free” said for “three” is written “three”, and the clip is clean.

# Clean: you are sure of every word
Write what was said, even where it is not what was shown.
Shown “a red coat”, said “the red coat”: write “the red coat”. Clean.

# Numbers
Write them in words, as they were said. No digits or abbreviations.
“Twenty twenty-four”, not “2024”. “Doctor”, not “Dr”.

# Dialect words
Another word, not just another sound, is written as that word, in its usual spelling.
Shown “the child”, said “the bairn”: write “the bairn”. Clean.

# Fillers
Leave out “um” and “er”, coughs and laughter. They do not make a clip raw.

# Fragments and restarts
Write repeated words again, and end a broken word with a hyphen. The clip is raw.
“She sel- she sells sea shells.”

# A raw clip’s reference
Write your best reading of all that was said, with no brackets or question marks for doubt.
Where a word is mangled or cannot be made out, keep the prompt’s word.

# Reject
No speech, or a text that has nothing to do with the prompt.
A name, address or other personal information, also in the background. Abuse of any kind.

# The prompt is at fault
Flag it, then decide the clip as usual, with the word spelt correctly in the reference.
"""


@dataclass
class Section:
    heading: str
    lines: list[str] = field(default_factory=list)


def get_text(campaign: Campaign) -> str:
    return campaign.guidelines.strip() or DEFAULT


def parse_sections(campaign: Campaign) -> list[Section]:
    """Split the guidelines of `campaign` into sections at lines that start with "#"."""
    sections: list[Section] = []
    for line in filter(None, map(str.strip, get_text(campaign).splitlines())):
        if line.startswith("#"):
            sections.append(Section(line.lstrip("# ")))
        elif sections:
            sections[-1].lines.append(line)
        else:
            sections.append(Section("", [line]))
    return sections
