"""Tunable parameters of the decision rules. Costs and margins are in nats.

Increment `RULE_VERSION` with any change, here or in the rules, that can change a verdict.
"""

from collector.speech.audio.decoding import Seconds

RULE_VERSION = 2

# First pass
# Panels are ordered by accuracy, so the first recogniser has more weight in the mean.
FIRST_RECOGNISER_WEIGHT = 2
# The minimum margin, as a multiple of the lowest character error rate in the panel.
ERROR_RATE_COST = 12.0
# The cost at which a word's `doubt` is 0.5.
HALF_DOUBT_COST = 3.0

# The threshold of a panel that has neither a calibration nor an entry below.
DEFAULT_THRESHOLD = 2.0
# Languages without a second pass in which the default panel was measured to accept most clips.
FIRST_PASS_LANGUAGES = ("ja", "tr", "zh")
# Calibrated thresholds, by language and panel.
_WHISPER_PANEL = ("openai/whisper-small", "openai/whisper-base")
SHIPPED_THRESHOLDS = {
    ("en", *_WHISPER_PANEL, "facebook/wav2vec2-base-960h"): 5.25,
    ("sv", *_WHISPER_PANEL): 3.0,
}

# Substitution weights
# By edit distance between sound classes. A larger distance has the weight 1.
WEIGHT_BY_SOUND_EDITS = {0: 0.5, 1: 0.75}
# Short words that sound similar are usually different words.
MIN_LETTERS_PER_SOUND_EDIT = 4
KNOWN_ERROR_WEIGHT = 0.5
MIN_KNOWN_ERROR_SPEAKERS = 3
MAX_KNOWN_ERROR_CLIPS = 50

# Second pass
SECOND_PASS_MODEL = "nvidia/parakeet-tdt-0.6b-v3"
SECOND_PASS_THRESHOLD = 3.0
# Added when the model's transcript has a word more or less, which its likelihoods understate.
LONE_WORD_COST = 3.0
# A word boundary alone, or one letter, is often lost in a correct reading too.
MIN_OMITTED_LETTERS = 2
# Each rival text costs one forward pass of the decoder.
MAX_RIVAL_COUNT = 6

# Safeguards
# An insertion of this many letters in any transcript is `extra_speech`.
MIN_EXTRA_SPEECH_LETTERS = 6
# A safeguard sends a clip to review from a score of 1, and offers a retake from this score.
MIN_RETAKE_SCORE = 1.5

# Suggestions
# From this cost, the first recogniser's word needs no confirmation by a second recogniser.
CERTAIN_SUGGESTION_COST = 10.0

# Points. Similarities are character-level, from 0 to 100.
MAX_POINTS = 100
# A text counts as an attempt at the prompt from this similarity, if no audio is available.
MIN_ATTEMPT_SIMILARITY = 46
# From this similarity, an attempt needs no acoustic check.
CERTAIN_ATTEMPT_SIMILARITY = 75
# Per token. The heaviest accents score above this, and other sentences near 0.
MIN_AUDIO_SUPPORT = 0.4

# Calibration
# Each clip gives twelve one-word misreadings, so this many clips can prove a bound of 2%.
MIN_CALIBRATION_CLIPS = 30
MAX_CALIBRATION_CLIPS = 200
PROMPTS_PER_MISREADING_KIND = 3
# Simulation costs several verifications, and a long clip is no more informative than a short one.
MAX_SIMULATED_DURATION: Seconds = 18
THRESHOLD_STEP = 0.25
# Above this, the panel finds another text a thousand times likelier than the prompt.
MAX_THRESHOLD = 7.0
# The bound on accepted cuts, and on accepted repeats, as a multiple of that on misreadings.
AUDIO_BOUND_FACTOR = 2.5
# The highest threshold that meets the bounds on the sample is likely to exceed them on other clips.
THRESHOLD_HEADROOM = 0.5
# The chosen threshold accepts this fraction of what the highest safe threshold accepts.
MIN_RELATIVE_ACCEPTANCE = 0.99
