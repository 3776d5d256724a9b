import os
import subprocess
import sys

from tests.support import ROOT

DETECT_SPEECH = """
import numpy
from collector.speech.audio.voice_activity import detect_speech_spans
from collector.speech.audio.decoding import Audio
detect_speech_spans(Audio(numpy.zeros(16000, "f"), 16000))
"""


def test_onnx_runtime_keeps_no_device_id_and_no_events(tmp_path):
    """With telemetry enabled, ONNX Runtime writes a device id and events to the user cache."""
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", DETECT_SPEECH], env=environment, cwd=ROOT, check=True)
    assert list(tmp_path.rglob("*")) == []
