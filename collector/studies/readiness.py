"""Preconditions for a study to admit listeners."""

from collector.studies.models import Stimulus, Study
from collector.studies.models.material import TRIPLET_USES
from collector.studies.origins import parse_accepted_answers
from collector.studies.screening import get_allowed_countries


def find_blockers(study: Study) -> list[str]:
    """Return a message for each condition that prevents `study` from admitting listeners."""
    unready = Stimulus.objects.filter(recording__study=study).exclude(state=Stimulus.State.READY)
    states = set(unready.order_by().values_list("state", flat=True).distinct())
    checks = {
        "Some recordings cannot be used.": Stimulus.State.FAILED in states,
        "The stimuli are still being prepared.": Stimulus.State.PENDING in states,
        "Say in the settings where listeners may live.": not get_allowed_countries(study)
        and "residence" not in study.waived,
    }
    if study.is_drt:
        triplet_count = study.recordings.filter(use__in=TRIPLET_USES).count()
        checks |= {
            "Add the words.": not study.items.exists(),
            "Add a condition.": not study.conditions.exists(),
            f"Add {study.hearing_triplets} or more triplets for the hearing screen, or set it "
            "to fewer in the settings.": triplet_count < study.hearing_triplets,
        }
    else:
        has_trials = study.comparisons.exists()
        needs_origin = study.screen and "origin" not in study.waived
        checks |= {
            "Add the trials.": not has_trials,
            "The recording for the accent question was erased. Choose another in the "
            "settings.": needs_origin
            and has_trials
            and not study.recordings.filter(is_origin_reference=True).exists(),
            "List the accepted answers for the reference’s accent in the settings.": needs_origin
            and not parse_accepted_answers(study.accepted_origins),
        }
    return [message for message, applies in checks.items() if applies]
