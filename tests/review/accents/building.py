"""A small release with a known vowel difference between its areas."""

from collector.speech.phonetics.utterances import Utterance
from collector.speech.phonetics.vowels import Vowel
from collector.speech.text.normalisation import normalise_text
from review.accents.clips import ClipMeasurement, Measurer, Reason
from review.releases import freezing
from review.releases.models import Release

TEXT = "heed hid head had hard hod hoard hood who'd heard cup"
MALE_FORMANTS = [
    (280, 2250), (390, 1990), (530, 1840), (690, 1650), (680, 1100), (570, 900),
    (420, 700), (410, 1050), (310, 1250), (490, 1400), (660, 1250),
]  # fmt: skip
AREAS = {"regions": {"M1": {"area": "North <West>"}, "SW1": {"area": "London"}}}


def freeze_ready_release(campaign):
    release = freezing.freeze_release(campaign, "1.0", freezing.FreezeOptions())
    freezing.mark_ready(release)
    return Release.objects.get(pk=release.pk)


def build_known_release(campaign, make_clip, make_contributor, monkeypatch):
    """Build a release in which three northern speakers merge "cup" with "hood".

    The two London speakers do not. Each clip's text encodes its speaker's area and formant scale.
    """

    def measure_clip(self, source):
        *words, area, size = normalise_text(source.text).split()
        if area == "zorb" and "zorb" not in self.phonetician.pronunciations:
            reason = Reason("unknown_word", "not in the dictionary: “zorb”")
            return ClipMeasurement(reason, reason)
        formants = dict(zip(TEXT.split(), MALE_FORMANTS, strict=True))
        if area == "m1":
            formants["cup"] = formants["hood"]
        vowels = [
            Vowel(
                word, at, 1, 1, word, at, 0.15, *(f * int(size) / 10 for f in formants[word]), 5000
            )
            for at, word in enumerate(words)
        ]
        return ClipMeasurement(Utterance([], vowels), Reason("", ""))

    monkeypatch.setattr(Measurer, "__call__", measure_clip)
    for area, size in (("m1", 10), ("m1", 12), ("m1", 14), ("sw1", 10), ("sw1", 13), ("zorb", 10)):
        contributor = make_contributor()
        for words in (TEXT.split()[:5], TEXT.split()[5:]):
            make_clip(" ".join([*words, area, str(size)]), state="clean", contributor=contributor)
    make_clip(f"{TEXT} m1 10", state="raw")
    release = freeze_ready_release(campaign)
    for region in AREAS["regions"]:
        release.entries.filter(text__icontains=f" {region} ").update(region=region)
    release.about |= AREAS
    release.save()
    return release
