"""Default texts of the listener's page. A study stores only its overrides."""

import hashlib

from collector.studies.models import Study
from collector.web.texts import apply_overrides

MAX_LENGTH = 5000

COMMON = {
    "heading": "A listening study",
    "consent": (
        "We store your answers, how long they took, your replies to a short questionnaire and, "
        "if you came from a recruiting platform, your id there. We store no name, email or IP "
        "address, and we do not record you.\n\n"
        "The answers are used for research, and may be published without your id. Taking part is "
        "voluntary: you can stop at any time by closing this page. Please do not copy or share "
        "the recordings that you hear."
    ),
    "synthetic": "This is a demonstration. The speech is synthesised, not spoken by people.",
    "agree": "I am 18 or over, and I agree to take part",
    "start": "Start",
    "continue": "Continue",
    "yes": "Yes",
    "no": "No",
    "choose": "Choose…",
    "another": "Another",
    "questionnaire_heading": "About you",
    "first_language": "What is your first language?",
    "residence": "Where do you live?",
    "hearing_loss": "Do you have any hearing loss?",
    "dyslexia": "Do you have dyslexia?",
    "headphones": "Are you wearing headphones or earphones?",
    "quiet": "Are you in a quiet room?",
    "age": "How old are you?",
    "gender": "What is your gender?",
    "female": "Woman",
    "male": "Man",
    "other": "Another gender",
    "unsaid": "I would rather not say",
    "volume_heading": "Set your volume",
    "volume": (
        "Play the sample as often as you like, and set a level that is clear and comfortable. "
        "Then leave it there until the end."
    ),
    "volume_done": "The level is comfortable",
    "play": "Play",
    "playing": "Playing…",
    "played": "Heard",
    "loading": "Loading the sound…",
    "progress": "Progress",
    "needs_script": "This page needs JavaScript. Please turn it on and reload.",
    "no_sound": "This browser could not play the sound. Try again, or use another browser.",
    "retry": "Try again",
    "offline": "We could not reach the server. Your earlier answers are saved.",
    "not_heard": "Please listen to the end before you answer.",
    "finished_heading": "Thank you",
    "finished": "That was the last one, and all your answers are saved.",
    "stopped": "Those are all the questions that we have for you this time.",
    "code": "Your completion code",
    "return": "Return to Prolific",
    "full": "Every place in this study is taken. One may come free later.",
    "closed": "This study is not taking listeners.",
    "already_taken": "You have already taken part in this study.",
    "moved": "You have continued this study in another browser. Your answers are saved.",
    "needs_id": "Please open this study from Prolific or MTurk, after accepting it there.",
}

DRT = {
    "introduction": (
        "You will hear single words, and each time choose which of two you heard. "
        "You need headphones and a quiet room."
    ),
    "digits_heading": "Digits in noise",
    "digits_instructions": (
        "You will hear three digits in noise, once. Type them in order, and guess if you are "
        "not sure."
    ),
    "digits": "Which three digits did you hear?",
    "practice_heading": "Practice",
    "practice_instructions": (
        "You will hear one word. Choose it from the two on the screen, with a tap, a click or "
        "the arrow keys. These first ones are for practice."
    ),
    "test_heading": "The words",
    "test_instructions": (
        "Now the test itself. Some words may be hard to make out: choose the likelier one."
    ),
    "question": "Which word did you hear?",
}

XAB = {
    "introduction": (
        "You will hear people speak, and judge whose accents are most alike. "
        "You need headphones and a quiet room."
    ),
    "test_heading": "Comparing accents",
    "test_instructions": (
        "Each time, listen to the reference X and then to A and B. Choose the one whose accent "
        "is more like X’s. Go by how the words are pronounced, not by the voice or the quality "
        "of the recording."
    ),
    "reference": "Reference",
    "question": "Whose accent is more like X’s?",
    "highlight": "Highlight the parts of words that decided it.",
    "highlight_help": (
        "Drag across letters, or tap them; do it again to undo. With a keyboard, move with the "
        "arrow keys and mark with Space, or hold Shift as you move."
    ),
    "highlighted": "Highlighted",
    "clear": "Clear",
    "origin_heading": "One last question",
    "origin": "Where do you think this speaker’s accent is from? Be as exact as you can.",
}


def get_default_texts(study: Study) -> dict[str, str]:
    specific = DRT if study.is_drt else XAB
    return {
        "heading": COMMON["heading"],
        "introduction": specific["introduction"],
        **COMMON,
        **specific,
    }


def get_study_texts(study: Study) -> dict[str, str]:
    return apply_overrides(get_default_texts(study), study.texts)


def get_consent_text(study: Study) -> str:
    texts = get_study_texts(study)
    return f"{texts['consent']}\n\n{texts['agree']}"


def compute_consent_version(study: Study) -> str:
    return hashlib.sha256(get_consent_text(study).encode()).hexdigest()[:12]
