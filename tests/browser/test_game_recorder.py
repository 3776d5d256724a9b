"""The recorder module, tested with a synthetic device that produces a known signal."""

from base64 import b64decode
from io import BytesIO

import numpy as np
import pytest
import soundfile

pytestmark = pytest.mark.heavy

# A 440 Hz tone from a device at `rate` that gives zeros for its first half second.
RECORD_TONE_SCRIPT = """async ([rate, maxSeconds]) => {
  const { recordTake } = await import("/static/game/recorder.js");
  const device = new AudioContext({ sampleRate: rate });
  const [tone, output] = [new OscillatorNode(device), new MediaStreamAudioDestinationNode(device)];
  tone.connect(new GainNode(device, { gain: 0.5 })).connect(output);
  const [track] = output.stream.getAudioTracks();
  track.getSettings = () => ({ sampleRate: rate, autoGainControl: true });
  const result = { blocks: 0 };
  navigator.mediaDevices.getUserMedia = async (constraints) => {
    result.constraints = constraints.audio;
    tone.start((result.startTime = device.currentTime + 0.5));
    return output.stream;
  };
  const stop = new AbortController();
  const take = await recordTake({
    stop: stop.signal,
    maxSeconds,
    maxBytes: 1e7,
    onStart: () => { result.firstSampleTime = device.currentTime; },
    onLevel: () => {
      if (stop.signal.aborted || ++result.blocks * 1024 < rate / 2) return;
      stop.abort();
    },
  });
  device.close();
  const bytes = Array.from(new Uint8Array(take.wav), (byte) => String.fromCharCode(byte));
  return { ...result, capture: take.capture, isAtLimit: take.isAtLimit, wav: btoa(bytes.join("")) };
}"""


@pytest.fixture
def recorder_page(live_server, campaign, page):
    page.goto(f"{live_server.url}/c/test/top/")
    page.click("h1")  # audio starts only after a tap
    return page


def test_take_has_the_native_rate_and_includes_the_tail(recorder_page):
    for rate in (8000, 16000, 24000, 44100, 48000):
        result = recorder_page.evaluate(RECORD_TONE_SCRIPT, [rate, 60])
        samples, written_rate = soundfile.read(BytesIO(b64decode(result["wav"])))

        assert written_rate == rate
        assert np.argmax(abs(np.fft.rfft(samples, rate))) == pytest.approx(440, abs=8)
        assert result["firstSampleTime"] >= result["startTime"] and samples[:1024].any()
        assert 0.4 < (len(samples) - result["blocks"] * 1024) / rate < 0.7
        assert result["capture"] == {"autoGainControl": True}
        processing = ("echoCancellation", "noiseSuppression", "autoGainControl")
        assert [result["constraints"][name] for name in processing] == [False] * 3


def test_recording_stops_at_max_seconds(recorder_page):
    result = recorder_page.evaluate(RECORD_TONE_SCRIPT, [48000, 0.3])

    assert (
        result["isAtLimit"]
        and 0.25 < soundfile.info(BytesIO(b64decode(result["wav"]))).duration <= 0.3
    )


def test_encode_wav_preserves_16_bit_samples(recorder_page):
    levels = [-32768, -32767, -1, 0, 1, 12345, 32767]
    file = recorder_page.evaluate(
        """async (levels) => {
          const { encodeWav } = await import("/static/game/wav.js");
          const block = Float32Array.from(levels, (level) => level / 32768);
          return [...new Uint8Array(encodeWav([block, Float32Array.of(1.5, -1.5)], 44100))];
        }""",
        levels,
    )

    samples, _ = soundfile.read(BytesIO(bytes(file)), dtype="int16")
    assert list(samples) == [*levels, 32767, -32768]
