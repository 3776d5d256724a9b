"""Forms for a campaign's custom contributor questions."""

from typing import Any

from django import forms
from django.db import transaction
from django.db.models import QuerySet

from collector.corpus.detail_changes import save_details
from collector.corpus.models import Contributor
from prompts.models import Question
from prompts.questions import MAX_ANSWER_LENGTH
from review.campaigns.forms.fields import LinesField

MAX_CHOICE_COUNT = 100


class ChoicesField(LinesField):
    def parse_line(self, line: str) -> str:
        if len(line) > MAX_ANSWER_LENGTH:
            raise ValueError(f"a choice has at most {MAX_ANSWER_LENGTH} characters.")
        return " ".join(line.split())


class QuestionForm(forms.ModelForm[Question]):
    key = forms.RegexField(
        r"^[a-z][a-z0-9_]*$",
        max_length=40,
        help_text="Its name in exports, such as years_away: lower-case letters, digits and _.",
    )
    choices = ChoicesField(rows=3, required=False, help_text="For a choice: one to a line.")

    class Meta:
        model = Question
        fields = ["text", "key", "kind", "choices", "is_public"]
        labels = {"text": "Question", "is_public": "Publish the answers in releases"}
        help_texts = {
            "text": "In the campaign's language. Do not ask for names or contact details.",
            "is_public": "Only an answer that five speakers share. Otherwise only staff see them.",
        }

    def __init__(self, data: Any = None, *, instance: Question) -> None:
        super().__init__(data, instance=instance, prefix=f"question{instance.pk or ''}")
        self.answer_count = get_respondents(instance).count() if instance.pk else 0
        # The stored answers were given under this key, kind and visibility.
        for name in ("key", "kind", "is_public") if self.answer_count else ():
            self.fields[name].disabled = True
            self.fields[name].help_text = "Fixed, since the question has answers."

    def clean_key(self) -> str:
        key: str = self.cleaned_data["key"]
        if self.instance.campaign.questions.filter(key=key).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError(f"Another question has the key {key}.")
        return key

    def clean_choices(self) -> list[str]:
        if self.cleaned_data.get("kind") != Question.Kind.CHOICE:
            return []
        choices = list(dict.fromkeys(self.cleaned_data["choices"]))
        if not 2 <= len(choices) <= MAX_CHOICE_COUNT:
            raise forms.ValidationError(
                f"Enter 2 to {MAX_CHOICE_COUNT} choices, not {len(choices)}."
            )
        return choices


def get_respondents(question: Question) -> QuerySet[Contributor]:
    return question.campaign.contributors.filter(answers__has_key=question.key)


@transaction.atomic
def delete_question(question: Question) -> None:
    """Delete `question` and its answers. Releases that published them are reissued."""
    for contributor in get_respondents(question).select_for_update().order_by("pk"):
        answers = {key: value for key, value in contributor.answers.items() if key != question.key}
        save_details(contributor, {"answers": answers})
    question.delete()
