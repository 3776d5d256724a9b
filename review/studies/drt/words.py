"""Collecting a rhyme test's recordings from contributors, through a word campaign."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet

from collector.corpus.models import Clip
from collector.errors import InputError
from collector.speech.decision.prompt_kinds import Word
from collector.speech.text.normalisation import normalise_text
from collector.studies.locales import get_base_language
from collector.studies.models import Item, Pair, Recording, Study
from collector.studies.models.study import new_code
from collector.studies.screening import get_allowed_countries
from collector.tables.reading import Row, TableError
from prompts.consent import publish_consent
from prompts.models import Campaign, Prompt
from review.studies import material
from review.studies.drt.designs import save_items
from review.studies.uploads import RowErrors, Upload, parse_gender, parse_text

SPEAKERS_PER_GENDER = 3
WORDS_PER_ROUND = 10
MAX_PAIRS = 500
LICENCE = "Listening tests only"
CONSENT = {
    "en": (
        "You will record single words for a listening test.\n\n"
        "Our staff check each recording. It is then played to the people who take the test on "
        "this site, and to speech recognisers that we run, as it is or with noise and telephone "
        "processing added. Listeners are told nothing about you.\n\n"
        "Your recordings are not released in any dataset. We store them with your gender and any "
        "other details that you choose to give, but no name, email or IP address. Results may be "
        "published by word, gender and region.\n\n"
        "You can withdraw at any time with your private link. That erases your recordings and "
        "every version that was made of them for the test."
    ),
    "sv": (
        "Du spelar in enstaka ord till ett lyssningstest.\n\n"
        "Vår personal granskar varje inspelning. Den spelas sedan upp för dem som gör testet på "
        "den här webbplatsen och för taligenkännare som vi kör, som den är eller med tillagt brus "
        "och telefonljud. Lyssnarna får inte veta något om dig.\n\n"
        "Dina inspelningar ges inte ut i någon datamängd. Vi sparar dem med ditt kön och de andra "
        "uppgifter som du väljer att lämna, men inget namn, ingen e-postadress och ingen "
        "IP-adress. Resultat kan publiceras per ord, kön och region.\n\n"
        "Du kan när som helst ta tillbaka ditt samtycke med din privata länk. Då raderas dina "
        "inspelningar och alla versioner som har gjorts av dem för testet."
    ),
}
ALIASES = {
    "word_present": ("present", "word_1", "word_a", "target", "word"),
    "word_absent": ("absent", "word_2", "word_b", "alternative"),
    "present_phoneme": ("consonant_present_SAMPA",),
    "absent_phoneme": ("consonant_absent_SAMPA",),
}


@dataclass(frozen=True)
class Coverage:
    """A word's count of approved speakers by gender, and of clips that await review."""

    word: str
    women: int
    men: int
    others: int
    waiting: int

    @property
    def complete(self) -> bool:
        return min(self.women, self.men) >= SPEAKERS_PER_GENDER


def _parse_pair(row: Row, study: Study) -> Pair:
    present, absent = (
        parse_text(row, f"word_{state}", required=True) for state in ("present", "absent")
    )
    if normalise_text(present) == normalise_text(absent):
        raise TableError(f"both words are “{present}”.")
    return Pair(
        study=study,
        present=present,
        absent=absent,
        feature=parse_text(row, "feature").lower(),
        present_phoneme=parse_text(row, "present_phoneme"),
        absent_phoneme=parse_text(row, "absent_phoneme"),
        location=parse_text(row, "location").lower(),
    )


def import_pairs(study: Study, upload: Upload) -> int:
    """Replace the word pairs and prompts of `study` from `upload`. Return the pair count."""
    table = upload.read_table(
        default_name="pairs",
        required=("word_present", "word_absent"),
        optional=("feature", "present_phoneme", "absent_phoneme", "location"),
        aliases=ALIASES,
    )
    if len(table) > MAX_PAIRS:
        raise TableError(f"{table.name} has more than {MAX_PAIRS} pairs.", "too_large")
    errors = RowErrors(table)
    pairs: dict[frozenset[str], Pair] = {}
    for row in table:
        with errors.catch_errors(row):
            pair = _parse_pair(row, study)
            pairs.setdefault(frozenset(map(normalise_text, (pair.present, pair.absent))), pair)
    errors.raise_if_any()
    with transaction.atomic():
        campaign = material.lock_for_editing(study).words or _create_campaign(study)
        study.pairs.all().delete()
        Pair.objects.bulk_create(pairs.values())
        _sync_prompts(campaign, _get_words(study))
    return len(pairs)


def _get_words(study: Study) -> dict[str, str]:
    """Return the display text of each word, by its normalised form."""
    pairs = study.pairs.values_list("present", "absent")
    return {normalise_text(word): word for pair in pairs for word in pair}


def _get_campaign_country(study: Study) -> str:
    countries = get_allowed_countries(study)
    return countries[0] if len(countries) == 1 else ""


def update_campaign(study: Study) -> None:
    """Apply the study's language and country to its word campaign, if it has one."""
    campaign = Campaign.objects.select_for_update().filter(pk=study.words_id or 0).first()
    if campaign is None:
        return
    campaign.language = study.language[:12]
    # Stored prefixes are only valid in the country for which they were given.
    if not campaign.contributors.exclude(prefix="").exists():
        campaign.country = _get_campaign_country(study)
    campaign.save(update_fields=["language", "country"])
    if campaign.consent_text.text in CONSENT.values():
        text = CONSENT.get(get_base_language(study.language), CONSENT["en"])
        publish_consent(campaign, text=text, licence=campaign.licence)


def _create_campaign(study: Study) -> Campaign:
    campaign = Campaign.objects.create(
        slug=f"words-{new_code().lower()}",
        default_kind=Word.name,
        name=study.title[:100],
        language=study.language[:12],
        country=_get_campaign_country(study),
        licence=LICENCE,
    )
    text = CONSENT.get(get_base_language(study.language), CONSENT["en"])
    campaign.consent_texts.create(version=1, text=text, licence=LICENCE)
    study.words = campaign
    study.save(update_fields=["words"])
    return campaign


def _sync_prompts(campaign: Campaign, words: dict[str, str]) -> None:
    """Set the prompts of `campaign` to `words`. The tier count only determines the round length."""
    tiers = [
        campaign.tiers.get_or_create(level=level, defaults={"name": f"Word {level}"})[0]
        for level in range(1, min(WORDS_PER_ROUND, len(words)) + 1)
    ]
    prompts = Prompt.objects.filter(tier__campaign=campaign)
    existing = {normalise_text(prompt.text): prompt for prompt in prompts}
    prompts.update(retired=True)
    for index, (word, display_text) in enumerate(words.items()):
        prompt = existing.get(word) or Prompt(text=display_text, kind=Word.name)
        prompt.tier, prompt.retired = tiers[index % len(tiers)], False
        prompt.save()


def set_campaign_open(study: Study, *, is_open: bool) -> None:
    if not Campaign.objects.filter(pk=study.words_id or 0).update(is_open=is_open):
        raise InputError(f"Study {study.pk} has no word campaign. Upload the word pairs first.")


def _get_campaign_clips(study: Study) -> QuerySet[Clip]:
    return Clip.objects.filter(campaign_id=study.words_id or 0)


def _load_approved_clips(study: Study) -> dict[str, list[Clip]]:
    """Return, by word, each speaker's first clean clip whose reference is that word."""
    clips = _get_campaign_clips(study).filter(state=Clip.State.CLEAN).order_by("recorded_at")
    clips_by_word: dict[str, dict[object, Clip]] = defaultdict(dict)
    for clip in clips.select_related("contributor", "campaign"):
        if (word := normalise_text(clip.reference)) == normalise_text(clip.prompt_text):
            clips_by_word[word].setdefault(clip.contributor_id, clip)
    return {word: list(by_speaker.values()) for word, by_speaker in clips_by_word.items()}


def compute_coverage(study: Study) -> list[Coverage]:
    approved = _load_approved_clips(study)
    undecided = _get_campaign_clips(study).filter(state__in=(Clip.State.PENDING, Clip.State.REVIEW))
    waiting = Counter(map(normalise_text, undecided.values_list("prompt_text", flat=True)))
    rows = []
    for word, display_text in _get_words(study).items():
        genders = Counter(parse_gender(clip.contributor.gender) for clip in approved.get(word, []))
        rows.append(
            Coverage(display_text, genders["female"], genders["male"], genders[""], waiting[word])
        )
    return rows


def _select_clips(clips: list[Clip]) -> list[Clip]:
    """Select `SPEAKERS_PER_GENDER` `clips` per gender, filling a shortfall from other speakers."""
    women, men, others = (
        [clip for clip in clips if parse_gender(clip.contributor.gender) == gender]
        for gender in ("female", "male", "")
    )
    return (women[:SPEAKERS_PER_GENDER] + men[:SPEAKERS_PER_GENDER] + others)[
        : 2 * SPEAKERS_PER_GENDER
    ]


def build_items(study: Study) -> tuple[int, int]:
    """Create items from the approved clips. Return the counts of used and skipped pairs."""
    approved, batch, items, skipped_count = (
        _load_approved_clips(study),
        material.RecordingBatch(study),
        [],
        0,
    )
    pairs = list(study.pairs.all())
    for pair in pairs:
        sides = [
            ("present", pair.present, pair.present_phoneme),
            ("absent", pair.absent, pair.absent_phoneme),
        ]
        if not all(normalise_text(word) in approved for _, word, _ in sides):
            skipped_count += 1
            continue
        for (state, word, phoneme), (_, other, other_phoneme) in (sides, sides[::-1]):
            items += [
                Item(
                    study=study,
                    recording=batch.add_recording(clip, Recording.Use.WORD, str(clip.pk)),
                    target=word,
                    alternative=other,
                    feature=pair.feature,
                    state=state,
                    phoneme=phoneme,
                    alternative_phoneme=other_phoneme,
                    location=pair.location,
                )
                for clip in _select_clips(approved[normalise_text(word)])
            ]
    if not items:
        raise InputError("No pair has a checked recording of both its words yet.")
    save_items(batch, items)
    return len(pairs) - skipped_count, skipped_count
