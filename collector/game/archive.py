"""The zip export of all data stored about a contributor."""

import json
import shutil
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZipFile

from django.core.serializers.json import DjangoJSONEncoder

from collector.corpus.models import Clip, Contributor
from collector.corpus.storage import store
from collector.game.models import Nickname
from collector.speech.model_names import deduplicate_names, get_public_name


def build_archive(contributor: Contributor) -> IO[bytes]:
    """Return the data of `contributor` as a temporary zip file, which is deleted on close."""
    clips = list(contributor.clips.prefetch_related("transcripts").order_by("recorded_at"))
    consents = contributor.consents.select_related("text").order_by("given_at")
    nickname = Nickname.objects.filter(contributor=contributor).first()
    details = {
        "campaign": contributor.campaign.name,
        "region": contributor.prefix,
        "age_band": contributor.age_band,
        "gender": contributor.gender,
        "dialect": contributor.dialect,
        "answers": contributor.answers,
        "nickname": nickname.name if nickname else None,
        "consents": [
            {
                "version": consent.text.version,
                "licence": consent.text.licence,
                "text": consent.text.text,
                "given_at": consent.given_at,
            }
            for consent in consents
        ],
        "clips": [_serialise_clip(clip) for clip in clips],
    }
    file = TemporaryFile()  # noqa: SIM115
    with ZipFile(file, "w") as archive:
        text = json.dumps(details, cls=DjangoJSONEncoder, ensure_ascii=False, indent=2)
        archive.writestr("details.json", text)
        for clip in clips:
            with (
                store.stream(str(clip.audio)) as master,
                archive.open(_get_entry_name(clip), "w") as entry,
            ):
                shutil.copyfileobj(master, entry)
    file.seek(0)
    return file


def _get_entry_name(clip: Clip) -> str:
    return f"clips/{clip.pk}.flac"


def _serialise_clip(clip: Clip) -> dict[str, Any]:
    transcripts = list(clip.transcripts.all())
    names = deduplicate_names(get_public_name(each.recogniser) for each in transcripts)
    return {
        "file": _get_entry_name(clip),
        "prompt": clip.prompt_text,
        "recorded_at": clip.recorded_at,
        "state": clip.state,
        "reference": clip.reference,
        "standard_text": clip.standard_text,
        "variants": clip.variants,
        "correction": clip.correction,
        "points": clip.points,
        "released": clip.released,
        "capture": clip.capture,
        "heard": {name: each.text for name, each in zip(names, transcripts, strict=True)},
    }
