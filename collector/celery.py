"""The Celery application. Each app declares its tasks in its `tasks.py`."""

import os
import ssl
from enum import StrEnum

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "collector.settings")


class Queue(StrEnum):
    """Celery queues, in descending priority."""

    SCORE = "misheard.score"
    VERIFY = "misheard.verify"
    BATCH = "misheard.batch"


def route_task(name: str, *args: object, **kwargs: object) -> dict[str, str]:
    return {"queue": app.tasks[name].job_queue.value}


app = Celery("misheard", fixups=[])
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://localhost/",
    broker_connection_max_retries=None,
    broker_transport_options={
        "queue_order_strategy": "priority",
        "max_retries": 0,
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
    },
    task_default_queue=Queue.BATCH.value,
    task_queues={queue.value: {"routing_key": queue.value} for queue in Queue},
    task_routes=[route_task],
    task_ignore_result=True,
    task_publish_retry=False,  # the dispatcher publishes again from the database
    worker_disable_prefetch=True,  # a prefetched message would run before a later score
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
)
if settings.REDIS_URL.lower().startswith("rediss://"):  # kombu's default is CERT_NONE
    app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
