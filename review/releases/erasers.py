from collections.abc import Iterable

from django.db.models import QuerySet

from collector.corpus.models import Clip
from collector.corpus.withdrawal import register_eraser
from review.releases.copies import mark_exports_outdated
from review.releases.models import Build, Entry, Part, Release, ResearchExport
from review.releases.reissuing import retract_clips


@register_eraser(Release, Entry, Build, Part, ResearchExport)
def _erase_releases(clips: QuerySet[Clip]) -> Iterable[str]:
    mark_exports_outdated(clips)
    return retract_clips(clips)
