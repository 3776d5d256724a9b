"""Django settings that inject blocking and crashes into the recognisers.

While `hold` exists in `DATA_DIR`, a recogniser writes its PID to `held` and blocks.
A clip longer than `POISON_SECONDS` makes the process send itself SIGKILL.
"""

import os
import signal
import time

from collector.settings import *  # noqa: F403
from collector.settings import DATA_DIR
from collector.speech.decision import panel_run

POISON_SECONDS = 12


def _inject_faults(function):
    def run_with_faults(recognisers, audio, *arguments, **options):
        if audio.duration > POISON_SECONDS:
            os.kill(os.getpid(), signal.SIGKILL)
        if (DATA_DIR / "hold").exists():
            (DATA_DIR / "held").write_text(str(os.getpid()))
        while (DATA_DIR / "hold").exists():
            time.sleep(0.05)
        return function(recognisers, audio, *arguments, **options)

    return run_with_faults


panel_run.recognise_clip, panel_run.verify_clip = (
    _inject_faults(panel_run.recognise_clip),
    _inject_faults(panel_run.verify_clip),
)
