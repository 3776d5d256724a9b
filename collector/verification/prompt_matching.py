"""Matching of imported rows with a campaign's prompts."""

from collections import defaultdict

from collector.speech.decision.prompt_kinds import PromptKind, get_kind
from collector.speech.text.patterns import MAX_VARIANT_LENGTH, split_variants
from collector.tables.datasets import Recording
from prompts.models import Campaign, Prompt


class PromptMatcher:
    def __init__(self, campaign: Campaign) -> None:
        self._default_kind = campaign.default_kind
        self._prompts_by_text: dict[str, list[Prompt]] = defaultdict(list)
        for prompt in Prompt.objects.filter(tier__campaign=campaign).select_related("tier"):
            self._prompts_by_text[prompt.text].append(prompt)

    def match_row(self, row: Recording, *, trusted: bool) -> tuple[PromptKind, Prompt | None]:
        """Return `row`'s parsed prompt, and the campaign's matching `Prompt` if it is unique."""
        kind = get_kind(row.kind, self._default_kind)
        variants = row.variants
        if row.prompt:  # a release, whose `variants` are the spoken ones and not the listed ones
            variants = (variants or row.text[:MAX_VARIANT_LENGTH]) if kind.has_open_variants else ""
        is_prompt_known = row.prompt and (trusted or not kind.is_scripted)
        spec = kind.parse(row.prompt if is_prompt_known else row.text, variants)
        candidates = [p for p in self._prompts_by_text[spec.text] if p.kind == kind.name]
        if len(candidates) > 1:
            listed = set(split_variants(variants))
            candidates = [
                p for p in candidates if listed & set(split_variants(p.spec.source_variants))
            ]
        return spec, candidates[0] if len(candidates) == 1 else None
