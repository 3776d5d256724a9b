"""Editable texts: defaults by key, and the overrides in a model's `texts` field."""

import re
from collections.abc import Mapping
from typing import Any

from django import forms
from django.db import transaction

from collector.errors import InputError

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def apply_overrides(defaults: Mapping[str, str], overrides: Mapping[str, str]) -> dict[str, str]:
    """Return `defaults` with the non-blank `overrides` applied."""
    return {key: overrides.get(key, "").strip() or text for key, text in defaults.items()}


@transaction.atomic
def save_overrides(owner: Any, changes: Mapping[str, str]) -> None:
    """Merge `changes` into `owner.texts`, keeping concurrent edits. "" removes an override."""
    stored = type(owner).objects.select_for_update().get(pk=owner.pk).texts
    owner.texts = {key: text for key, text in {**stored, **changes}.items() if text}
    owner.save(update_fields=["texts"])


def find_placeholders(text: str) -> set[str]:
    return set(_PLACEHOLDER.findall(text))


def fill_placeholders(text: str, **values: object) -> str:
    """Replace each `{name}` in `text` from `values`. Unlike `str.format`, keep other braces."""
    return _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), text)


class OverridesForm(forms.Form):
    """A form with one field per text. `cleaned_data` has only the edits, for `save_overrides`."""

    def add_text_field(self, key: str, **options: Any) -> None:
        # The hidden initial value distinguishes this user's edit from a concurrent one.
        self.fields[key] = forms.CharField(required=False, show_hidden_initial=True, **options)

    def clean_override(self, key: str, text: str) -> str:
        """Validate `text` and return the value to store for `key`, or raise `InputError`."""
        raise NotImplementedError

    def clean(self) -> dict[str, str]:
        changes = {}
        for key in self.changed_data:
            try:
                changes[key] = self.clean_override(key, self.cleaned_data.get(key, ""))
            except InputError as error:
                self.add_error(key, error.detail)
        return changes
