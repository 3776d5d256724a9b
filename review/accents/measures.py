"""The accent measures, keyed by their CSV column names."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    """An accent measure. Measures in one `group` share features and are selected together."""

    key: str
    group: str
    title: str
    spec: str = ".3f"
    higher_is_better: bool = False

    @property
    def direction(self) -> str:
        return "higher is better" if self.higher_is_better else "lower is better"


FORMANT_RMSE = Measure("formant_rmse", "formants", "Vowel formant RMSE (Hz)", ".0f")
NORMALISED_RMSE = Measure("formant_rmse_normalised", "formants", "Vowel formant RMSE (normalised)")
MCD = Measure("mcd", "acoustics", "Mel-cepstral distortion (dB)", ".2f")
F0_RMSE = Measure("f0_rmse", "acoustics", "F0 RMSE (Hz)", ".1f")
F0_CORRELATION = Measure("f0_correlation", "acoustics", "F0 correlation", higher_is_better=True)
VOICING = Measure("voicing_f1", "acoustics", "Voicing F1 score", higher_is_better=True)
WER = Measure("wer", "words", "WER", ".1%")
CER = Measure("cer", "words", "CER", ".1%")
SPEAKER = Measure("speaker_similarity", "speaker", "Speaker similarity", higher_is_better=True)
ACCENT = Measure("accent_similarity", "accent", "Accent similarity", higher_is_better=True)
QUALITY = Measure("quality", "quality", "Predicted quality", ".2f", higher_is_better=True)

# The groups that need no model option.
GROUPS = ("formants", "posteriors", "acoustics", "words")


def get_posteriorgram_measures(unit: str) -> tuple[Measure, Measure]:
    """Return the two posteriorgram measures, keyed by `unit` to separate letters from phones."""
    name = {"phones": "phone", "letters": "letter", "classes": "unlabelled"}[unit]
    title = f"{name.capitalize()} posteriorgram"
    return (
        Measure(f"{name}_ppg_cosine", "posteriors", f"{title}, cosine"),
        Measure(f"{name}_ppg_js", "posteriors", f"{title}, Jensen-Shannon"),
    )
