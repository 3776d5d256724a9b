"""The hold on a restored site, which may contain clips withdrawn after its backup was made."""

from collector.corpus.models import RestoreHold
from collector.errors import Outage

HOLD_MESSAGE = (
    "This site was restored without a current removal list, and serves no voice. Supply one with "
    "`misheard removals FILE` or at /staff/removals/, or confirm that there is none with "
    "`misheard removals --none`."
)


def is_on_hold() -> bool:
    return RestoreHold.objects.exists()


def require_no_hold() -> None:
    """Raise `Outage` during a restore hold. Call before exporting audio; jobs retry on it."""
    if is_on_hold():
        raise Outage(HOLD_MESSAGE)
