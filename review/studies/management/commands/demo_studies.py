from typing import Any

from django.conf import settings
from django.urls import reverse
from tqdm import tqdm

from collector.commands import MisheardCommand
from collector.errors import InputError
from collector.jobs.queue import JobSet
from collector.jobs.waiting import wait_for_jobs
from review.studies import demo, lifecycle


class Command(MisheardCommand):
    help = (
        "Create and open a small rhyme test and a small accent similarity study, with speech "
        "synthesised by espeak-ng, and print their links."
    )
    example = "misheard demo_studies"

    def handle(self, *args: Any, **options: Any) -> None:
        site = settings.SITE_URL or "http://127.0.0.1:8000"
        lines = []
        for create_demo in tqdm(
            [demo.create_drt_demo, demo.create_xab_demo], unit="study", disable=None
        ):
            study = create_demo()
            if failed := wait_for_jobs(JobSet("stimuli", key=study.pk)):
                raise InputError(f"The stimuli could not be generated: {failed[0].error}")
            lifecycle.open_study(study)
            lines += [
                study.title,
                f"  listen:  {site}{reverse('listening:listen', args=[study.link])}",
                f"  results: {site}{reverse('studies:results', args=[study.pk])}",
            ]
        self.stdout.write("\n".join([*lines, "The links work while `misheard serve` runs."]))
