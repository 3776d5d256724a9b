"""Validation of contributors' answers to a campaign's own questions."""

import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal

from collector.errors import InputError
from prompts.models import Campaign, Question

MAX_QUESTION_COUNT = 20
MAX_ANSWER_LENGTH = 80
# Three decimals are excluded, because "1,500" is a thousands separator in many languages.
NUMBER = re.compile(r"-?\d{1,9}(?:\.\d{1,2})?")


def merge_answers(
    campaign: Campaign, stored: Mapping[str, str], changes: Mapping[str, str]
) -> dict[str, str]:
    """Return `stored` with the validated `changes` applied. A blank value removes its key."""
    questions = {question.key: question for question in campaign.questions.all()}
    answers = dict(stored)
    for key, value in changes.items():
        if not value.strip():
            answers.pop(key, None)
        elif key in questions:
            answers[key] = parse_answer(questions[key], value)
        else:
            raise InputError(f"Campaign {campaign.slug!r} has no question {key[:40]!r}.", "answer")
    return answers


def parse_answer(question: Question, value: str) -> str:
    """Return the canonical form of `value`, so that equal answers are counted together."""
    text = unicodedata.normalize("NFC", " ".join(value.split()))
    if question.kind == Question.Kind.NUMBER:
        number = re.sub("[,٫]", ".", unicodedata.normalize("NFKC", text)).replace("−", "-")
        if NUMBER.fullmatch(number):
            return format(Decimal(number).normalize() + 0, "f")
        requirement = "a number with at most 9 digits and 2 decimals"
    elif question.kind == Question.Kind.CHOICE:
        if text in question.choices:
            return text
        requirement = f"one of {question.choices}"
    elif len(text) <= MAX_ANSWER_LENGTH:
        return text
    else:
        requirement = f"at most {MAX_ANSWER_LENGTH} characters long"
    raise InputError(f"The answer to {question.key!r} must be {requirement}.", "answer")
