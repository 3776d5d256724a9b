"""Helpers for prompts of other kinds than `read`."""

from io import BytesIO

from PIL import Image

from prompts.models import Prompt


def convert_to_stimuli(campaign):
    """Set the kind of `campaign` and its prompts to `word`, as used for study stimuli."""
    campaign.default_kind = "word"
    campaign.save()
    Prompt.objects.filter(tier__campaign=campaign).update(kind="word")


def create_png(size=(40, 30), colour="tan", **options):
    file = BytesIO()
    Image.new("RGB", size, colour).save(file, "PNG", **options)
    return file.getvalue()
