"""Synthesised English speech, for tests that must run without the real test data.

The voice is Piper's `ljspeech`, trained on the public-domain LJ Speech dataset. It is a download,
so the texts of tests that are not marked `heavy` are committed in `speech/`. To add one:
`python -m tests.support.voice "The text."`
"""

import hashlib
import sys
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs
import soundfile
from django.utils.text import slugify
from filelock import FileLock

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
CACHE = platformdirs.user_cache_path("misheard") / "test-speech"
COMMITTED = Path(__file__).with_name("speech")

may_synthesise = True


@cache
def load_voice():
    import collector  # noqa: F401 (sets the hub client's environment)

    # isort: split
    from huggingface_hub import hf_hub_download
    from piper_tts import PiperVoice

    config = hf_hub_download("rhasspy/piper-voices", f"{VOICE}.json")
    return PiperVoice.load(hf_hub_download("rhasspy/piper-voices", VOICE), config)


def synthesise_text(text):
    """Return `text` as 16-bit samples, with 0.5 s of silence at each end, and the sample rate."""
    from piper_tts import SynthesisConfig

    deterministic = SynthesisConfig(noise_scale=0, noise_w_scale=0, length_scale=1.1, volume=0.6)
    chunks = list(load_voice().synthesize(text, deterministic))
    rate = chunks[0].sample_rate
    return np.pad(np.concatenate([chunk.audio_int16_array for chunk in chunks]), rate // 2), rate


def get_committed_path(text):
    return COMMITTED / f"{slugify(text)[:80]}.flac"


def synthesise_wav(text):
    """Return the path of a cached WAV file of `text`, creating the file on a cache miss."""
    committed = get_committed_path(text)
    assert may_synthesise or committed.exists(), f"commit {text!r}, or mark the test heavy"
    CACHE.mkdir(parents=True, exist_ok=True)
    path = CACHE / f"{hashlib.sha256(text.encode()).hexdigest()[:20]}.wav"
    with FileLock(CACHE / "lock"):
        if not path.exists():
            audio = (
                soundfile.read(committed, dtype="int16")
                if committed.exists()
                else synthesise_text(text)
            )
            soundfile.write(path.with_suffix(".partial"), *audio, format="WAV")
            path.with_suffix(".partial").replace(path)
    return path


if __name__ == "__main__":
    for text in sys.argv[1:]:
        soundfile.write(get_committed_path(text), *synthesise_text(text))
