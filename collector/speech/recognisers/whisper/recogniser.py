"""Whisper with faster-whisper's checkpoints, features and tokenizer, optimised for read speech."""

import json
import logging
import threading
from collections.abc import Sequence
from functools import cached_property
from os import process_cpu_count
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
import tokenizers
from faster_whisper import WhisperModel
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer
from numpy.typing import NDArray

from collector.speech.audio.decoding import SAMPLE_RATE, Audio, Samples
from collector.speech.audio.excerpts import FRAME_SAMPLES, Excerpt
from collector.speech.recognisers.base import Recogniser
from collector.speech.recognisers.forced_scoring import convert_to_sentence_case
from collector.speech.recognisers.sessions import open_session
from collector.speech.recognisers.whisper.decoding import MASKED, MAX_TOKENS, PrefixDecoder, Tokens
from collector.speech.recognisers.whisper.forced_scoring import WhisperScorer
from collector.speech.text.normalisation import Language

log = logging.getLogger(__name__)

WINDOW_FRAMES = 1500
# The padding is sampled at this many frames: densely at first, then at geometric intervals.
PADDING_SAMPLE_COUNT = 80
DENSE_PADDING_FRAMES = 40
# Beyond this many tokens to the frame (25 a second) the model is looping.
MAX_TOKENS_PER_FRAME = 0.5
# With more speech frames than this after the last token, the transcript is truncated.
MAX_REMAINING_FRAMES = 50
MULTILINGUAL_VOCABULARY = 51865
LANGUAGE_ALIASES = {"nb": "no", "fil": "tl", "jv": "jw"}


class Whisper(Recogniser):
    runtime = "faster-whisper"
    decoding = "beam search of 5 with temperature fallback, 30 s window"

    def __init__(self, name: str, revision: str, directory: Path) -> None:
        super().__init__(name, revision)
        self._directory = directory
        self._lock = threading.Lock()
        self._memory = open_session(directory / "memory.onnx")
        self._decoder = open_session(directory / "decoder.onnx")
        self._vocabulary = tokenizers.Tokenizer.from_file(str(directory / "tokenizer.json"))
        # A fine-tuned checkpoint may keep its training-time BPE dropout, which randomises tokens.
        if isinstance(self._vocabulary.model, tokenizers.models.BPE):
            self._vocabulary.model.dropout = None
        shape = json.loads((directory / "shape.json").read_text(encoding="utf-8"))
        self._features = FeatureExtractor(feature_size=shape["mel_bin_count"])
        self._multilingual = shape["vocabulary_size"] >= MULTILINGUAL_VOCABULARY
        self._suppressed = np.zeros(shape["vocabulary_size"], np.float32)
        tokenizer = self._create_tokenizer(Language("en"))
        self._suppressed[[*tokenizer.non_speech_tokens]] = MASKED
        self._suppressed[tokenizer.eot + 1 :] = MASKED
        self._stock_model: Any = self._load_gpu_model(shape["mel_bin_count"])
        # A GPU encodes the full window faster than a CPU core encodes only the speech.
        self._encoder = None if self._stock_model else open_session(directory / "encoder.onnx")

    @property
    def stock_model(self) -> Any:
        """The faster-whisper model, loaded on first use."""
        with self._lock:
            if self._stock_model is None:
                self._stock_model = self._load_stock_model("cpu")
            return self._stock_model

    def _load_stock_model(self, device: str) -> Any:
        return WhisperModel(
            str(self._directory),
            device,
            compute_type="int8",
            cpu_threads=1,
            num_workers=process_cpu_count() or 1,
        )

    def _load_gpu_model(self, mel_bin_count: int) -> Any:
        if not ctranslate2.get_cuda_device_count():
            return None
        try:
            model = self._load_stock_model("cuda")
            model.encode(np.zeros((mel_bin_count, 2 * WINDOW_FRAMES), np.float32))
        # Many machines have the driver but not CUDA's libraries, or too little memory.
        except (RuntimeError, ValueError) as error:
            log.warning("%s runs on the CPU, because the GPU failed: %s", self.name, error)
            return None
        return model

    def is_language_supported(self, language: Language) -> bool:
        code = LANGUAGE_ALIASES.get(language.code, language.code)
        if not self._multilingual:
            return code == "en"
        return len(code) <= 3 and bool(self._vocabulary.token_to_id(f"<|{code}|>"))

    def get_settings(self, language: Language) -> dict[str, str]:
        return super().get_settings(language) | {"language": language.code}

    def transcribe_standard(self, audio: Audio, language: Language) -> str:
        code = self._create_tokenizer(language).language_code
        segments, _ = self.stock_model.transcribe(
            audio.resample(SAMPLE_RATE).samples, language=code
        )
        return "".join(segment.text for segment in segments).strip()

    def _create_tokenizer(self, language: Language) -> Any:
        self.require_language(language)
        code = LANGUAGE_ALIASES.get(language.code, language.code)
        return Tokenizer(self._vocabulary, self._multilingual, "transcribe", code)

    def create_scorer(
        self, excerpt: Excerpt, language: Language, drafts: Sequence[str] = ()
    ) -> WhisperScorer:
        """Decode `excerpt` greedily. If that loops or is truncated, retry on the full window."""
        tokenizer = self._create_tokenizer(language)
        max_tokens = min(MAX_TOKENS, 10 + round(MAX_TOKENS_PER_FRAME * len(excerpt.frames)))
        draft_tokens = [
            tuple(tokenizer.encode(f" {convert_to_sentence_case(text)}")[:max_tokens])
            for text in drafts
        ]
        suppressed_at_start = [tokenizer.eot, *tokenizer.encode(" ")]

        def select_token(scores: Samples, tokens: Tokens) -> int | None:
            allowed = scores + self._suppressed
            if not tokens:
                allowed[suppressed_at_start] = MASKED
            token = int(allowed.argmax())
            is_finished = token == tokenizer.eot or len(tokens) >= max_tokens or _is_looping(tokens)
            return None if is_finished else token

        for full_window in (False, True):
            states, bias = self._encode_excerpt(excerpt, full_window=full_window)
            decoder = self._create_decoder(states, bias, tokenizer)
            tokens = decoder.decode_greedy(draft_tokens, select_token)
            has_looped = len(tokens) >= max_tokens or _is_looping(tokens)
            if self._encoder is None or not (has_looped or _is_truncated(decoder, tokens, excerpt)):
                break
        return WhisperScorer(
            excerpt,
            language,
            tokenizer.decode(tokens).strip(),
            tokenizer=tokenizer,
            decoder=decoder,
            states=states[: len(excerpt.frames)],
            create_silence_decoder=lambda: self._create_decoder(*self._silence_encoding, tokenizer),
        )

    def _create_decoder(self, states: Samples, bias: Samples, tokenizer: Any) -> PrefixDecoder:
        memory = self._memory.run(None, {"states": states})
        start = (*tokenizer.sot_sequence, tokenizer.no_timestamps)
        return PrefixDecoder(self._decoder, memory, bias, start)

    @cached_property
    def _silence_encoding(self) -> tuple[Samples, Samples]:
        return self._encode_excerpt(
            Excerpt.from_audio(Audio(np.zeros(SAMPLE_RATE, np.float32), SAMPLE_RATE)),
            full_window=False,
        )

    def _encode_excerpt(self, excerpt: Excerpt, *, full_window: bool) -> tuple[Samples, Samples]:
        """Return the states of the selected frames, and the log of each frame's weight."""
        positions, counts = _select_frames(len(excerpt.frames))
        bias = np.log(counts, dtype=np.float32)
        mel = self._features(np.pad(excerpt.samples, (0, 4 * FRAME_SAMPLES)), padding=0).astype(
            np.float32
        )
        if full_window or self._encoder is None:
            window = np.pad(mel, ((0, 0), (0, 2 * WINDOW_FRAMES - mel.shape[1])), "edge")
            encoded = self.stock_model.encode(window).to(ctranslate2.DataType.float32)
            return np.array(encoded.to_device(ctranslate2.Device.cpu))[0, positions], bias
        # All the padding has the same features, so its frames read the last whole rows of `mel`.
        taps = np.minimum(2 * positions[:, None] + np.arange(3), mel.shape[1] - 1)
        inputs = {"mel": mel.T.copy(), "taps": taps, "positions": positions, "bias": bias}
        return self._encoder.run(None, inputs)[0], bias


def _select_frames(frame_count: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the positions of `frame_count` frames and sampled padding, and their weights.

    Whisper was trained on 30 s windows and degrades on shorter ones. Weighting attention by the
    number of frames that each sample represents approximates the full window at far lower cost.
    """
    steps = (
        np.geomspace(
            DENSE_PADDING_FRAMES,
            DENSE_PADDING_FRAMES + WINDOW_FRAMES - frame_count,
            PADDING_SAMPLE_COUNT + 1,
        )
        - DENSE_PADDING_FRAMES
    )
    edges = np.union1d(np.arange(frame_count), frame_count + np.rint(steps).astype(np.int64))
    return (edges[:-1] + edges[1:] - 1) // 2, np.diff(edges)


def _is_truncated(decoder: PrefixDecoder, tokens: Tokens, excerpt: Excerpt) -> bool:
    """Return whether much speech follows the last frame that any of `tokens` attends to."""
    weights = [decoder.get_step(tokens[:index]).attention for index in range(len(tokens))]
    last_frame = max((int(row[: len(excerpt.frames)].argmax()) for row in weights), default=0)
    return bool(excerpt.presence[last_frame:].sum() > MAX_REMAINING_FRAMES)


def _is_looping(tokens: Tokens) -> bool:
    """Return whether `tokens` end in more repetitions of a sequence than speech can contain."""
    for period in range(1, len(tokens) // 4 + 1):
        repeat_count = max(4, 24 // period)
        if tokens[-period * repeat_count :] == tokens[-period:] * repeat_count:
            return True
    return False
