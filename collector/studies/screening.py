"""Exclusion rules. They read only stored answers, so they can be reapplied."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count, Max, Q, QuerySet

from collector.studies.locales import find_official_countries, get_base_language
from collector.studies.models import Listener, Recording, Study, Trial
from collector.studies.origins import Verdict, classify_answer, parse_accepted_answers

MIN_AGE = 18
RULES = {
    "age": f"Under {MIN_AGE}",
    "first_language": "Not a native speaker",
    "residence": "Lives elsewhere",
    "hearing_loss": "Reports hearing loss",
    "dyslexia": "Reports dyslexia",
    "headphones": "No headphones",
    "quiet": "Not in a quiet room",
    "hearing": "Failed the hearing screen",
    "validation": "Failed the validation items",
    "attention": "Failed an attention check",
    "origin": "Could not place the accent",
}
# Stored instead of "origin" until a maintainer decides. The listener is not counted meanwhile.
ORIGIN_UNCLEAR = "origin_unclear"
REASON_LABELS = RULES | {ORIGIN_UNCLEAR: "Unclear answer to the accent question"}
AWAITS_DECISION = Q(reasons=[ORIGIN_UNCLEAR])
RULE_KINDS = {"hearing": "drt", "validation": "drt", "attention": "xab", "origin": "xab"}
SCREENING_ROLES = (
    Trial.Role.HEARING,
    Trial.Role.VALIDATION,
    Trial.Role.ATTENTION,
    Trial.Role.ORIGIN,
)


@dataclass(frozen=True)
class TrialCounts:
    """Counts of one listener's trials of one role."""

    total: int = 0
    answered: int = 0
    right: int = 0
    response: str = ""

    @property
    def complete(self) -> bool:
        return 0 < self.total == self.answered


CountsByRole = dict[str, TrialCounts]


def get_rules(study: Study) -> dict[str, str]:
    return {
        rule: label
        for rule, label in RULES.items()
        if RULE_KINDS.get(rule, study.kind) == study.kind
    }


def get_allowed_countries(study: Study) -> list[str]:
    """Return `study.countries`, or if empty the countries where `study.language` is official."""
    return list(study.countries or find_official_countries(study.language))


def get_included_listeners(study: Study) -> QuerySet[Listener]:
    """Return the finished listeners of `study`, except excluded ones and previews."""
    return study.listeners.filter(preview=False, stage=Listener.Stage.FINISHED, excluded=False)


def describe_undecided_listeners(study: Study) -> str:
    """Return a notice counting the listeners of `study` who await an accent decision, or ""."""
    count = study.listeners.filter(AWAITS_DECISION, preview=False).count()
    if not count:
        return ""
    subject = "1 listener is" if count == 1 else f"{count:,} listeners are"
    return (
        f"{subject} not counted until a maintainer accepts or rejects their answer to the accent "
        "question."
    )


def count_screening_trials(listeners: Iterable[Listener]) -> dict[int, CountsByRole]:
    rows = (
        Trial.objects.filter(listener__in=listeners, role__in=SCREENING_ROLES)
        .order_by()
        .values_list("listener_id", "role")
        .annotate(
            total=Count("id"),
            done=Count("answered"),
            passed=Count("id", filter=Q(correct=True)),
            typed=Max("response"),
        )
    )
    totals: dict[int, CountsByRole] = defaultdict(lambda: defaultdict(TrialCounts))
    for listener, role, *counts in rows:
        totals[listener][role] = TrialCounts(*counts)
    for listener_row in listeners:
        for role, erased in listener_row.erased_checks.items():
            stored = totals[listener_row.pk][role]
            totals[listener_row.pk][role] = TrialCounts(
                stored.total + erased["answered"],
                stored.answered + erased["answered"],
                stored.right + erased["right"],
                erased.get("response", stored.response),
            )
    return totals


def preserve_check_outcomes(recordings: QuerySet[Recording]) -> None:
    """Store the outcomes of the screening trials that deleting `recordings` will cascade to.

    Otherwise, applying the rules again would readmit a listener who had failed one of them.
    """
    studies = Study.objects.filter(pk__in=recordings.values("study")).order_by("pk")
    studies_by_id = {study.pk: study for study in studies.select_for_update(no_key=True)}
    listeners = Listener.objects.filter(study__in=studies_by_id).select_for_update()
    listeners_by_id = {row.pk: row for row in listeners.only("study", "erased_checks")}
    trials = Trial.objects.filter(
        Q(stimulus__recording__in=recordings)
        | Q(comparison__a__in=recordings)
        | Q(comparison__b__in=recordings),
        listener__study__in=studies_by_id,
        role__in=SCREENING_ROLES,
        answered__isnull=False,
    )
    changed = set()
    for trial in trials.only("listener", "role", "correct", "response"):
        listener = listeners_by_id[trial.listener_id]
        outcome = listener.erased_checks.setdefault(trial.role, {"answered": 0, "right": 0})
        outcome["answered"] += 1
        outcome["right"] += bool(trial.correct)
        if trial.role == Trial.Role.ORIGIN:
            accepted = parse_accepted_answers(studies_by_id[listener.study_id].accepted_origins)
            outcome["verdict"] = classify_answer(trial.response, accepted)
            if outcome["verdict"] == Verdict.UNCLEAR:  # a maintainer has yet to read it
                outcome["response"] = trial.response
        changed.add(listener)
    Listener.objects.bulk_update(changed, ["erased_checks"], batch_size=500)


def get_origin_verdict(study: Study, listener: Listener, response: str) -> Verdict:
    if listener.origin_override is not None:
        return Verdict.ACCEPTED if listener.origin_override else Verdict.REJECTED
    if erased := listener.erased_checks.get(Trial.Role.ORIGIN):
        return Verdict(erased["verdict"])
    return classify_answer(response, parse_accepted_answers(study.accepted_origins))


def _find_exclusion_reasons(study: Study, listener: Listener, counts: CountsByRole) -> list[str]:
    answers = listener.questionnaire
    if not answers:
        return []
    hearing, validation, attention, origin = (counts[role] for role in SCREENING_ROLES)
    verdict = get_origin_verdict(study, listener, origin.response)
    failed = {
        "age": answers["age"] < MIN_AGE,
        "first_language": answers["first_language"] != get_base_language(study.language),
        "residence": answers["residence"] not in get_allowed_countries(study),
        "hearing_loss": answers["hearing_loss"],
        "dyslexia": answers["dyslexia"],
        "headphones": not answers["headphones"],
        "quiet": not answers["quiet"],
        "hearing": hearing.complete and hearing.right < min(study.hearing_pass_mark, hearing.total),
        "validation": validation.complete
        and 100 * validation.right <= study.validation_mark * validation.total,
        "attention": study.screen and attention.complete and attention.right < attention.total,
        "origin": study.screen and origin.complete and verdict != Verdict.ACCEPTED,
    }
    return [
        ORIGIN_UNCLEAR if rule == "origin" and verdict == Verdict.UNCLEAR else rule
        for rule in RULES
        if failed[rule] and rule not in study.waived
    ]


def screen_listener(listener: Listener) -> None:
    """Apply the exclusion rules: set `listener.reasons` and `listener.excluded`, without saving."""
    listener.reasons = _find_exclusion_reasons(
        listener.study, listener, count_screening_trials([listener])[listener.pk]
    )
    listener.excluded = bool(listener.reasons)


@transaction.atomic
def reapply_rules(study: Study) -> int:
    """Apply the current rules to all listeners of `study`, and return how many changed."""
    listeners = list(study.listeners.select_for_update())
    counts = count_screening_trials(study.listeners.all())
    changed = []
    for listener in listeners:
        reasons = _find_exclusion_reasons(study, listener, counts[listener.pk])
        if reasons != listener.reasons:
            listener.reasons, listener.excluded = reasons, bool(reasons)
            changed.append(listener)
    Listener.objects.bulk_update(changed, ["reasons", "excluded"], batch_size=500)
    return len(changed)


@transaction.atomic
def override_origin(listener: Listener, accepted: bool | None) -> None:
    """Set the accent origin verdict of `listener` to `accepted`; None removes the override."""
    listener = Listener.objects.select_for_update().get(pk=listener.pk)
    listener.origin_override = accepted
    screen_listener(listener)
    listener.save(update_fields=["origin_override", "reasons", "excluded"])
