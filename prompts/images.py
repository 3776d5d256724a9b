"""Validation and storage of prompt images."""

import hashlib
from datetime import timedelta
from io import BytesIO
from pathlib import Path, PurePosixPath

from django.utils import timezone
from PIL import Image, ImageOps

from collector.errors import InputError
from prompts.models import Campaign, PromptImage

MAX_IMAGE_BYTES = 10 * 2**20
MAX_PIXELS = 50_000_000
MAX_SIDE = 800  # pixels, as stored
FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
UNUSED_IMAGE_TTL = timedelta(days=1)


def encode_image(content: bytes, name: str) -> bytes:
    """Return the pixels of `content` as an upright, downscaled WebP without any metadata."""
    if len(content) > MAX_IMAGE_BYTES:
        raise InputError(f"the image {name} is larger than {MAX_IMAGE_BYTES // 2**20} MB.")
    try:
        source = Image.open(BytesIO(content), formats=FORMATS)
        if source.width * source.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        source.thumbnail((MAX_SIDE, MAX_SIDE))
        image = ImageOps.exif_transpose(source).convert("RGBA")
    except Image.DecompressionBombError:
        raise InputError(f"the image {name} has more than {MAX_PIXELS:,} pixels.") from None
    except OSError, ValueError, SyntaxError:
        raise InputError(f"the image {name} is not a valid PNG, JPEG, WebP or GIF.") from None
    image.info.clear()
    output = BytesIO()
    image.save(output, "WEBP", quality=85)
    return output.getvalue()


def store_image(campaign: Campaign, name: str, content: bytes) -> PromptImage:
    """Validate and store `content`, so that the campaign's prompt tables can refer to `name`."""
    encoded = encode_image(content, name)
    image, _ = campaign.images.update_or_create(
        name=_get_base_name(name),
        sha256=hashlib.sha256(encoded).hexdigest(),
        defaults={"content": encoded, "stored_at": timezone.now()},
    )
    return image


def find_image(campaign: Campaign, name: str, directory: Path | None) -> PromptImage:
    """Store the file `name` in `directory`, or else return the latest upload with that name."""
    if directory and (path := directory / name.replace("\\", "/")).is_file():
        with path.open("rb") as file:
            return store_image(campaign, name, file.read(MAX_IMAGE_BYTES + 1))
    uploads = campaign.images.filter(name=_get_base_name(name)).defer("content")
    if image := uploads.order_by("stored_at").last():
        return image
    raise InputError(f"the image {name[:100]} was not found.")


def delete_unused_images() -> None:
    cutoff = timezone.now() - UNUSED_IMAGE_TTL
    PromptImage.objects.filter(prompts=None, stored_at__lt=cutoff).only("pk").delete()


def _get_base_name(name: str) -> str:
    return PurePosixPath(name.replace("\\", "/")).name.casefold()[:255]
