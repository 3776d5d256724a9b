"""The campaign's readiness checklist and its open and close transitions."""

from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from django.db import transaction
from django.db.models import Count, Q
from django.template.defaultfilters import pluralize

from collector.errors import InputError
from collector.jobs.queue import enqueue
from collector.speech.recognisers.model_selection import (
    get_default_recognisers,
    is_language_unsupported,
)
from collector.speech.text.normalisation import Language, normalise_text
from collector.verification.models import Panel
from collector.verification.panels import NO_RECOGNISER_NOTICE, UNSUPPORTED_LANGUAGE_NOTICE
from prompts.consent import get_draft_text
from prompts.models import Campaign, Prompt
from prompts.packs import find_pack, read_pack
from review.campaigns.forms.campaigns import RECOGNISER_LANGUAGE_CODES
from review.campaigns.forms.fields import get_language_name
from review.campaigns.text_overrides import list_editable_texts

MIN_PASSAGE_WORDS = 8  # longer than a licence's name, which a translation keeps


@dataclass(frozen=True)
class Check:
    """A checklist item. `page` is the URL name of the page that resolves it."""

    title: str
    page: str
    passed: bool
    detail: str


def build_checklist(campaign: Campaign) -> list[Check]:
    checks = [
        _check_prompts(campaign),
        _check_tiers(campaign),
        _check_consent(campaign),
        _check_texts(campaign),
    ]
    if not campaign.collects_stimuli:
        checks += [_check_regions(campaign), _check_panel(campaign)]
    return checks


@transaction.atomic
def set_open(campaign: Campaign, is_open: bool) -> None:
    if is_open and not Prompt.objects.filter(tier__campaign=campaign, retired=False).exists():
        raise InputError("There is nothing to read yet. Add prompts before opening the campaign.")
    campaign.is_open = is_open
    campaign.save(update_fields=["is_open"])
    if is_open and not campaign.collects_stimuli:
        enqueue("seat", campaign.pk)


def _check_prompts(campaign: Campaign) -> Check:
    tiers = campaign.tiers.annotate(active=Count("prompts", filter=Q(prompts__retired=False)))
    total = sum(tier.active for tier in tiers)
    if not total:
        return Check("Prompts", "campaigns:import", False, "There is nothing to read yet.")
    if empty := [tier.name for tier in tiers if not tier.active]:
        detail = f"Rounds leave out {', '.join(empty)}, for want of prompts."
        return Check("Prompts", "campaigns:import", False, detail)
    return Check("Prompts", "campaigns:prompts", True, f"{total:,} in play.")


def _check_tiers(campaign: Campaign) -> Check:
    names = list(campaign.tiers.values_list("name", flat=True))
    if not find_pack(campaign.language) and set(names) & set(read_pack("en").tiers):
        return Check("Tiers", "campaigns:tiers", False, "Some still have their English names.")
    return Check("Tiers", "campaigns:tiers", True, f"{', '.join(names)}.")


def _check_consent(campaign: Campaign) -> Check:
    consent, page = campaign.consent_text, "campaigns:consent"
    if not find_pack(campaign.language):
        # Version 1 is the text that the campaign was created with.
        originals = [
            read_pack("en").consent,
            get_draft_text(campaign.consent_texts.earliest("version")),
        ]
        if any(_is_untranslated(get_draft_text(consent), original) for original in originals):
            return Check("Consent", page, False, "All or part of it is still in English.")
    return Check("Consent", page, True, f"Version {consent.version}, under {consent.licence}.")


def _is_untranslated(text: str, original: str) -> bool:
    """Return whether `text` retains a passage of `original` without a full translation."""
    words, original_words = normalise_text(text).split(), normalise_text(original).split()
    blocks = SequenceMatcher(None, words, original_words, autojunk=False).get_matching_blocks()
    retained_count = sum(block.size for block in blocks if block.size >= MIN_PASSAGE_WORDS)
    is_bilingual = retained_count > 0.9 * len(original_words) and len(text) > 1.5 * len(original)
    return words == original_words or (retained_count > 0 and not is_bilingual)


def _check_texts(campaign: Campaign) -> Check:
    if missing := sum(text.missing for text in list_editable_texts(campaign)):
        detail = f"{missing} {pluralize(missing, 'is,are')} still in English."
        return Check("Texts", "campaigns:texts", False, detail)
    return Check("Texts", "campaigns:texts", True, "All are in the campaign's language.")


def _check_regions(campaign: Campaign) -> Check:
    if count := campaign.regions.count():
        return Check("Regions", "campaigns:regions", True, f"{count:,} on the map.")
    detail = "The map, and any list of places to choose from, is empty until there are some."
    return Check("Regions", "campaigns:regions", False, detail)


def _check_panel(campaign: Campaign) -> Check:
    if not campaign.panel_size:
        return Check("Panel", "campaigns:panel", True, NO_RECOGNISER_NOTICE)
    check = _check_recognisers(campaign)
    own_code, code = Language(campaign.language).code, campaign.speech_language.code
    if code in (own_code, RECOGNISER_LANGUAGE_CODES.get(own_code)):
        return check
    case = f"Uses the recognisers of a related language, {get_language_name(code)}."
    return replace(check, detail=f"{case} {check.detail}")


def _check_recognisers(campaign: Campaign) -> Check:
    panel, page = Panel.objects.filter(campaign=campaign).first(), "campaigns:panel"
    if panel and panel.fault:
        return Check("Panel", page, False, panel.fault)
    if panel and panel.ready and not panel.recognisers:
        return Check("Panel", page, False, panel.notice)
    if panel and panel.ready:
        detail = f"{', '.join(panel.recognisers)}, by the {panel.rule} rule. {panel.notice}"
        detail = f"{detail} {panel.language_warning}".strip()
        return Check("Panel", page, len(panel.recognisers) > 1 and not panel.tightened, detail)
    candidates = campaign.recognisers or get_default_recognisers(campaign.speech_language.code)
    if is_language_unsupported(candidates, campaign.speech_language):
        return Check("Panel", page, False, UNSUPPORTED_LANGUAGE_NOTICE)
    if campaign.is_open:
        return Check("Panel", page, False, "The recognisers are loading. Clips are kept meanwhile.")
    return Check("Panel", page, True, "The recognisers load when the campaign opens.")
