"""CSV exports of a study. Preview sessions are omitted."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import starmap
from operator import attrgetter

from collector.studies import screening
from collector.studies.models import Listener, Study, Trial
from collector.studies.public.serializers import QuestionnaireSerializer
from review.studies.drt import results
from review.studies.xab.results import is_choice_a

type ExportTable = tuple[Sequence[str], Iterable[Sequence[object]]]

QUESTIONS = tuple(QuestionnaireSerializer().fields)
_LISTENER_COLUMNS = ("listener", "run", "included", "exclusions")
_ITEM_COLUMNS = (
    *("filename", "target", "alternative", "latin_target", "latin_alternative", "speaker_id"),
    *("gender", "region", "feature", "state", "phoneme", "alternative_phoneme", "location"),
)


def _format_boolean(value: object) -> object:
    return ("no", "yes")[value] if isinstance(value, bool) else value


def _get_listener_cells(listener: Listener) -> list[object]:
    is_included = listener.stage == Listener.Stage.FINISHED and not listener.excluded
    return [listener.pk, listener.run, _format_boolean(is_included), " ".join(listener.reasons)]


def _load_listeners(study: Study) -> dict[int, Listener]:
    listeners = study.listeners.filter(preview=False).select_related("condition")
    return listeners.defer("consent_text").in_bulk()


def _iterate_answers(study: Study, *roles: str) -> Iterator[tuple[Listener, Trial]]:
    listeners = _load_listeners(study)
    trials = Trial.objects.filter(listener__study=study, answered__isnull=False, role__in=roles)
    for trial in trials.iterator():
        if trial.listener_id in listeners:
            yield listeners[trial.listener_id], trial


def _load_item_cells(study: Study) -> dict[int | None, Sequence[object]]:
    cells = study.items.values_list(
        *("id", "recording__name", "target", "alternative", "latin_target", "latin_alternative"),
        *("recording__speaker", "recording__gender", "recording__region", "feature", "state"),
        *("phoneme", "alternative_phoneme", "location"),
    )
    return {row[0]: row[1:] for row in cells}


def export_drt_answers(study: Study) -> ExportTable:
    items = _load_item_cells(study)

    def format_row(listener: Listener, trial: Trial) -> Sequence[object]:
        item = items.get(trial.item_id) or ["", trial.expected, *[""] * (len(_ITEM_COLUMNS) - 2)]
        return [
            *_get_listener_cells(listener),
            *(listener.condition, listener.block, trial.position, trial.role, *item),
            item[1 if trial.correct else 2] if trial.item_id else trial.response,
            *(_format_boolean(trial.correct), trial.plays, round(trial.seconds or 0, 2)),
        ]

    role = Trial.Role
    trials = _iterate_answers(study, role.HEARING, role.PRACTICE, role.VALIDATION, role.TEST)
    header = [*_LISTENER_COLUMNS, "condition", "block", "position", "role", *_ITEM_COLUMNS]
    return [*header, "response", "correct", "plays", "seconds"], starmap(format_row, trials)


def export_xab_answers(study: Study) -> ExportTable:
    comparisons = study.comparisons.select_related("x", "a", "b").in_bulk()

    def format_row(listener: Listener, trial: Trial) -> Sequence[object]:
        row = comparisons[trial.comparison_id]
        a, b, systems = row.a.name, row.b.name, (row.system_a, row.system_b)
        if trial.role == Trial.Role.ATTENTION:
            a, b, systems = row.x.name, "", ("reference", "")
        is_a = is_choice_a(trial.response, trial.flipped)
        return [
            *_get_listener_cells(listener),
            *(trial.position, trial.role, row.x.name, a, b, row.text, *systems),
            *("a" if is_a else "b", systems[not is_a], "b" if trial.flipped else "a"),
            " ".join(f"{start}:{end}" for start, end in trial.highlights),
            round(trial.seconds or 0, 2),
        ]

    trial_columns = ("position", "role", "x", "a", "b", "text", "system_a", "system_b")
    answer_columns = ("choice", "chosen_system", "first_played", "highlights", "seconds")
    trials = _iterate_answers(study, Trial.Role.TEST, Trial.Role.ATTENTION)
    return [*_LISTENER_COLUMNS, *trial_columns, *answer_columns], starmap(format_row, trials)


def export_listeners(study: Study) -> ExportTable:
    counts = screening.count_screening_trials(study.listeners.all())
    roles = ("hearing", "validation") if study.is_drt else ("attention",)
    fields = ("stage", "platform", "participant", "submission", "code", "condition", "block")
    count_columns = (f"{role}_{part}" for role in roles for part in ("right", "answered"))
    header = [*_LISTENER_COLUMNS, *fields, *QUESTIONS, *count_columns]
    return [*header, "origin", "started", "minutes"], (
        [
            *_get_listener_cells(listener),
            *attrgetter(*fields)(listener),
            *(_format_boolean(listener.questionnaire.get(question)) for question in QUESTIONS),
            *(n for role in roles for n in (counts[pk][role].right, counts[pk][role].answered)),
            counts[pk]["origin"].response,
            listener.started.isoformat(timespec="seconds"),
            listener.minutes and round(listener.minutes, 2),
        ]
        for pk, listener in _load_listeners(study).items()
    )


def export_item_scores(study: Study) -> ExportTable:
    """Export counts per item and condition, with the column names that `drt_scores` reads."""
    items = _load_item_cells(study)
    names = dict(study.conditions.values_list("id", "name"))
    sources = {"people": results.load_human_answers(study), **results.load_machine_answers(study)}
    header = ["answered_by", "condition", *_ITEM_COLUMNS, "num_target", "num_alternative"]
    return [*header, "score", "low", "high"], (
        [
            *(source, names[condition], *items[item], counts.right, counts.wrong),
            *(round(bound, 2) for bound in vars(counts.estimate).values()),
        ]
        for source, by_condition in sources.items()
        for condition, answers in sorted(by_condition.items())
        for item, counts in sorted(answers.items())
    )


def export_bonuses(study: Study) -> ExportTable:
    return ["participant", "amount", "platform", "submission", "code", "listener"], (
        [row.participant, study.bonus, row.platform, row.submission, row.code, row.pk]
        for row in results.select_bonus_recipients(study)
    )


def get_exporters(study: Study) -> dict[str, Callable[[Study], ExportTable]]:
    if not study.is_drt:
        return {"answers": export_xab_answers, "listeners": export_listeners}
    return {
        "answers": export_drt_answers,
        "listeners": export_listeners,
        "items": export_item_scores,
        "bonus": export_bonuses,
    }
