"""The back end for any ASR model that transformers can run. Needs the `transformers` extra."""

from importlib.util import find_spec
from threading import Lock
from typing import Any

from babel.core import get_global

from collector.speech.audio.decoding import Audio
from collector.speech.recognisers.base import ProgressCallback, Recogniser, UnusableModelError
from collector.speech.recognisers.checkpoints import Checkpoint
from collector.speech.recognisers.registry import TRANSFORMERS_PREFIX
from collector.speech.text.normalisation import Language

WHISPER_WINDOW_SECONDS = 30


class TransformersPipeline(Recogniser):
    runtime = "transformers"
    decoding = "the pipeline's default"
    max_concurrency = 1

    def __init__(self, name: str, progress: ProgressCallback) -> None:
        if not (find_spec("transformers") and find_spec("torch")):
            raise UnusableModelError(f"To run {name}, install misheard[transformers].")
        import transformers

        checkpoint = Checkpoint(name.removeprefix(TRANSFORMERS_PREFIX), progress)
        checkpoint.require_file("config.json")
        super().__init__(checkpoint.name, checkpoint.revision)
        try:
            self._pipeline: Any = transformers.pipeline(
                "automatic-speech-recognition",
                model=str(checkpoint.directory or checkpoint.repository),
                revision=None if checkpoint.directory else checkpoint.requested_revision or None,
                trust_remote_code=False,
                model_kwargs={"use_safetensors": True},
            )
        except (OSError, ValueError, LookupError, ImportError) as error:
            cause = str(error).strip().partition("\n")[0][:300]
            raise UnusableModelError(f"transformers cannot load {self.name}: {cause}") from error
        self._model = self._pipeline.model
        self._lock = Lock()
        self._adapter_code: str | None = None
        self._language_option, self._language_codes = self._find_language_option()
        self.size_bytes = self._model.get_memory_footprint()

    def is_language_supported(self, language: Language) -> bool:
        return not self._language_codes or self._find_language_code(language) is not None

    def get_settings(self, language: Language) -> dict[str, str]:
        settings = super().get_settings(language)
        return settings | {
            "runtime": f"{settings['runtime']} on {self._pipeline.device.type}",
            "precision": str(self._model.dtype).removeprefix("torch."),
            "language": self._find_language_code(language) or settings["language"],
        }

    def transcribe_standard(self, audio: Audio, language: Language) -> str:
        samples = audio.resample(self._pipeline.feature_extractor.sampling_rate).samples
        code = self._find_language_code(language)
        options: dict[str, Any] = {}
        if self._model.config.model_type == "whisper" and audio.duration > WHISPER_WINDOW_SECONDS:
            options["return_timestamps"] = True  # required for long-form decoding
        with self._lock:
            if self._language_option == "language":
                options["generate_kwargs"] = {"language": code, "task": "transcribe"}
            elif self._language_option == "tgt_lang":
                options["generate_kwargs"] = {"tgt_lang": code}
            elif self._language_option == "adapter" and code != self._adapter_code:
                self._pipeline.tokenizer.set_target_lang(code)
                self._model.load_adapter(code, use_safetensors=True)
                self._adapter_code = code
            return str(self._pipeline(samples, **options)["text"]).strip()

    def _find_language_option(self) -> tuple[str | None, list[str]]:
        """Return the option that selects the model's language, and its valid values."""
        generation: Any = getattr(self._model, "generation_config", None)
        if getattr(generation, "is_multilingual", False):
            return "language", [token.strip("<|>") for token in generation.lang_to_id]
        if self._model.config.model_type == "whisper":
            return None, ["en"]
        if codes := getattr(generation, "text_decoder_lang_to_code_id", None):  # SeamlessM4T
            return "tgt_lang", list(codes)
        if getattr(self._pipeline.tokenizer, "target_lang", None):  # MMS
            return "adapter", list(self._pipeline.tokenizer.vocab)
        return None, []

    def _find_language_code(self, language: Language) -> str | None:
        """Return the model's code for `language`, which may be three-letter or deprecated."""
        aliases: Any = get_global("language_aliases")
        codes = {language.code, *(old for old, new in aliases.items() if new == language.code)}
        if language.code == "nb":
            codes.add("no")
        return min(codes.intersection(self._language_codes), key=len, default=None)
