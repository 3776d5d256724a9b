"""Template context for a study's staff pages."""

from collections import Counter
from typing import Any

from django.db.models import Count, Q
from django.utils import timezone

from collector.jobs.queue import JobSet
from collector.studies import screening
from collector.studies.models import Listener, MachineAnswer, Stimulus, Study
from collector.studies.models.material import TRIPLET_USES
from collector.studies.slots import get_block_numbers, get_idle_cutoff, load_slots
from review.studies.drt import words
from review.studies.stimuli import get_stimuli

MAX_LISTED_FAILURES = 20


def summarise_preparation(study: Study) -> dict[str, Any]:
    stimuli = get_stimuli(study)
    failed = stimuli.filter(state=Stimulus.State.FAILED).select_related("recording", "condition")
    counts = stimuli.aggregate(
        total=Count("id"),
        **{state: Count("id", filter=Q(state=state)) for state in Stimulus.State.values},
    )
    job = JobSet("stimuli", key=study.pk).get_first()
    return counts | {
        "failures": failed[:MAX_LISTED_FAILURES],
        "error": job.error if job else "",
        "has_failed": job is not None and job.state == job.State.FAILED,
    }


def summarise_material(study: Study) -> dict[str, Any]:
    if not study.is_drt:
        return {"comparisons": study.comparisons.select_related("x", "a", "b")}
    items = list(study.items.values_list("target", "alternative", "recording__gender", "blocks"))
    genders = Counter(gender for _, _, gender, _ in items)
    sizes = Counter(block for *_, blocks in items for block in blocks).values()
    coverage = words.compute_coverage(study) if study.words_id else []
    return {
        "items": len(items),
        "pairs": len({frozenset(item[:2]) for item in items}),
        "women": genders["female"],
        "men": genders["male"],
        "blocks": len(sizes),
        "block_sizes": " to ".join(map(str, sorted({min(sizes), max(sizes)}))) if sizes else "",
        "conditions": study.conditions.all(),
        "triplets": study.recordings.filter(use__in=TRIPLET_USES).count(),
        "coverage": coverage,
        "complete": sum(word.complete for word in coverage),
    }


def summarise_slots(study: Study) -> dict[str, Any]:
    slots = load_slots(study, timezone.now())
    names = dict(study.conditions.values_list("id", "name"))
    undecided = study.listeners.filter(screening.AWAITS_DECISION, preview=False, run=study.run)
    return {
        "capacity": sum(slot.capacity for slot in slots),
        "finished": sum(slot.finished for slot in slots) - undecided.count(),
        "active": sum(slot.active for slot in slots),
        "excluded": study.listeners.filter(preview=False, excluded=True, run=study.run)
        .exclude(screening.AWAITS_DECISION)
        .count(),
        "blocks": get_block_numbers(study),
        "rows": [
            (name, [slot for slot in slots if slot.condition_id == pk])
            for pk, name in names.items()
        ],
    }


def build_listener_rows(study: Study, listeners: list[Listener]) -> list[dict[str, Any]]:
    counts, idle_cutoff = (
        screening.count_screening_trials(listeners),
        get_idle_cutoff(study, timezone.now()),
    )

    def get_status(listener: Listener) -> tuple[str, str]:
        if listener.reasons == [screening.ORIGIN_UNCLEAR]:
            return "To decide", "warn"
        if listener.excluded:
            return "Excluded", "bad"
        if listener.stage == Listener.Stage.FINISHED:
            return "Included", "good"
        if listener.stage == Listener.Stage.STOPPED:
            return "Stopped early", ""
        return ("Dropped", "") if listener.last_seen < idle_cutoff else ("Listening", "info")

    return [
        {
            "listener": listener,
            "status": get_status(listener),
            "reasons": [screening.REASON_LABELS[reason] for reason in listener.reasons],
            "counts": counts[listener.pk],
            "origin_verdict": screening.get_origin_verdict(
                study, listener, counts[listener.pk]["origin"].response
            ),
        }
        for listener in listeners
    ]


def summarise_machine_listeners(study: Study) -> list[dict[str, Any]]:
    answers = MachineAnswer.objects.filter(item__study=study).values_list("recogniser")
    answered = dict(answers.annotate(Count("id")))
    listener_jobs = JobSet("machine_listener", payload__study=study.pk).get_latest()
    jobs = {job.payload["name"]: job for job in listener_jobs}
    total = study.items.count() * study.conditions.count()
    return [
        {"name": name, "answered": answered.get(name, 0), "total": total, "job": jobs.get(name)}
        for name in sorted(answered.keys() | jobs.keys())
    ]
