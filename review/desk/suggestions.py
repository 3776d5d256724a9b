"""The parts of a clip's desk payload that depend on its prompt kind."""

from typing import Any

from django.urls import reverse

from collector.corpus.models import Clip
from collector.speech.text.patterns import Pattern, split_choices
from collector.verification.models import Verdict


def has_two_texts(clip: Clip) -> bool:
    """Return whether `clip` requires both a dialect reference and a standard text."""
    return clip.spec.is_free_speech and clip.campaign.collects_dialect_reference


def suggest_reference(clip: Clip) -> str:
    """Return the initial reference for `clip`, independent of decisions to allow blind review."""
    spec = clip.spec
    verdict: Verdict | None = getattr(clip, "verdict", None)
    suggestion = verdict.suggestion if verdict else ""
    if not has_two_texts(clip):
        suggestion = spec.suggest_standard_text(suggestion)
    return clip.correction or suggestion or ("" if spec.is_question else clip.prompt_text)


def get_base_text(clip: Clip) -> str:
    """Return the text of `clip` against which the desk aligns all other texts."""
    return suggest_reference(clip) if clip.spec.is_question else clip.prompt_text


def build_kind_payload(clip: Clip, *, is_blind: bool) -> dict[str, Any]:
    spec, prompt = clip.spec, clip.prompt
    image = None
    if prompt and prompt.image_id:
        url = reverse("game:image", args=[clip.campaign.slug, prompt.image_id])
        image = {"url": url, "alt": prompt.image_alt}
    standard_text = None
    if has_two_texts(clip):
        suggestion = spec.suggest_standard_text(suggest_reference(clip))
        standard_text = suggestion if is_blind else clip.standard_text or suggestion
    return {
        "kind": spec.name,
        "question": clip.prompt_text if spec.is_question else "",
        "image": image,
        "reference_label": _get_reference_label(clip),
        "standard_text": standard_text,
        "variants": _list_variants(clip, is_blind=is_blind),
        "can_add_variant": spec.has_open_variants and prompt is not None,
        "needs_privacy_check": spec.needs_privacy_check,
    }


def _get_reference_label(clip: Clip) -> str:
    if has_two_texts(clip):
        return "What was said, as spoken in the dialect"
    if clip.spec.is_free_speech:
        return "What was said, in the standard language"
    return "What was really said"


def _list_variants(clip: Clip, *, is_blind: bool) -> list[dict[str, str]]:
    """Return each variant in `clip.pattern` with the reference that substituting it produces."""
    pattern = Pattern.parse(clip.pattern)
    choices = [] if is_blind else split_choices(clip.variants)
    return [
        {"name": variant, "reference": pattern.substitute(choices, index, variant)}
        for index, variants in enumerate(pattern.variables)
        for variant in variants
    ]
