"""Detection of inconsistent spellings in references, which a benchmark counts as errors."""

from collections import Counter, defaultdict
from datetime import datetime

from django.db.models import Count

from collector.corpus.decisions import USABLE_STATES
from collector.speech.text.equivalence import get_spoken_forms
from collector.speech.text.normalisation import Language, normalise_text
from prompts.models import Campaign
from review.releases.coverage import get_covered_clips

SpellingGroup = list[tuple[str, int]]


def find_inconsistent_spellings(campaign: Campaign, cutoff: datetime) -> list[SpellingGroup]:
    clips = get_covered_clips(campaign, cutoff).filter(state__in=USABLE_STATES)
    references = dict(clips.values_list("reference").annotate(clips=Count("*")))
    return _group_spellings(references, campaign.speech_language)


def _group_spellings(references: dict[str, int], language: Language) -> list[SpellingGroup]:
    """Return groups of (form, clip count), most frequent first.

    Forms are grouped if they differ only in a space or hyphen, if one is the other in digits, or if
    `language.spellings` lists both.
    """
    accepted = [{normalise_text(form) for form in group} for group in language.spellings]
    max_words = max([2, *(form.count(" ") + 1 for group in accepted for form in group)])
    texts = [
        (normalise_text(reference).split(), clip_count)
        for reference, clip_count in references.items()
    ]
    vocabulary = {word for words, _ in texts for word in words}
    numbers = [
        {word, *spoken_forms}
        for word in vocabulary
        if (spoken_forms := get_spoken_forms(word, language))
    ]
    known_forms = set[str]().union(*accepted, *numbers)

    counts: Counter[str] = Counter()
    for words, clip_count in texts:
        forms = {
            " ".join(words[start : start + length])
            for length in range(1, max_words + 1)
            for start in range(len(words) - length + 1)
        }
        for form in forms:
            if form in known_forms or form.replace(" ", "") in vocabulary:
                counts[form] += clip_count

    forms_by_letters: dict[str, set[str]] = defaultdict(set)
    for form in counts:
        forms_by_letters[form.replace(" ", "")].add(form)
    used_groups = {
        frozenset(counts.keys() & forms)
        for forms in [*accepted, *numbers, *forms_by_letters.values()]
    }
    groups = [
        sorted(((form, counts[form]) for form in forms), key=lambda pair: (-pair[1], pair[0]))
        for forms in used_groups
        if len(forms) > 1
    ]
    return sorted(groups, key=lambda group: (-sum(clip_count for _, clip_count in group), group))
