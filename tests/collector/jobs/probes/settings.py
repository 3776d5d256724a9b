from collector.settings import *  # noqa: F403
from collector.settings import INSTALLED_APPS

INSTALLED_APPS += ["tests.collector.jobs.probes"]
