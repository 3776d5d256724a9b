"""The `answers` column: each speaker's publishable answers to the campaign's public questions."""

import json
from collections.abc import Mapping, Sequence

from prompts.models import Campaign
from review.releases.suppression import suppress_rare_values


def list_public_questions(campaign: Campaign) -> list[dict[str, str]]:
    questions = campaign.questions.filter(is_public=True)
    return [{"key": each.key, "kind": each.kind, "text": each.text} for each in questions]


def encode_public_answers[Id](
    questions: Sequence[Mapping[str, str]], answers: Mapping[Id, Mapping[str, str]]
) -> dict[Id, str]:
    """Return each speaker's `answers` to `questions` as a JSON object, without the rare values.

    Without `questions` the values are "", and the release has no such column.
    """
    published: dict[Id, dict[str, str]] = {pk: {} for pk in answers}
    for key in (question["key"] for question in questions):
        values = suppress_rare_values({pk: own.get(key, "") for pk, own in answers.items()})
        for pk, value in values.items():
            if value:
                published[pk][key] = value
    return {
        pk: json.dumps(own, ensure_ascii=False) if questions else ""
        for pk, own in published.items()
    }
