"""Parallel verification of audio files."""

from collections.abc import Iterable, Iterator, Sequence

from collector.parallel import map_in_threads
from collector.segments import AudioSource
from collector.speech.audio.decoding import AudioError, decode_audio
from collector.speech.audio.fingerprints import compute_fingerprint
from collector.speech.decision import panel_run, rules
from collector.speech.decision.prompt_kinds import PromptKind, coerce_prompt
from collector.speech.decision.results import Reason, Rule, VerificationResult
from collector.speech.decision.second_pass import needs_second_pass, run_second_pass
from collector.speech.recognisers import Recogniser
from collector.speech.recognisers.base import get_revisions
from collector.speech.text.normalisation import Language, normalise_text


def verify_files(
    recognisers: Sequence[Recogniser],
    files: Iterable[tuple[AudioSource, str | PromptKind]],
    language: Language,
    rule: Rule,
    threshold: float | None,
    second_pass_recogniser: Recogniser | None = None,
) -> Iterator[VerificationResult]:
    """Yield a result per (path, prompt) in `files`, in order; `unusable` if decoding fails."""

    def verify_file(
        file: tuple[AudioSource, str | PromptKind],
    ) -> tuple[VerificationResult, tuple[str, str] | None]:
        path, prompt = file[0], coerce_prompt(file[1])
        try:
            audio = decode_audio(path)
        except AudioError as error:
            revisions = get_revisions(recognisers)
            return rules.build_unusable_result(revisions, Reason(error.code, error.detail)), None
        run = panel_run.PanelRun(recognisers, audio, language)
        result = prompt.verify(panel_run.PromptRun(run, prompt.text, rule, threshold))
        if second_pass_recogniser and needs_second_pass(result):
            text = prompt.expand(result.variants)
            result = run_second_pass(second_pass_recogniser, run.excerpts, text, language, result)
        # The same audio with a different prompt is not a duplicate.
        return result, (compute_fingerprint(audio), normalise_text(prompt.text))

    seen_identities = set()
    for result, identity in map_in_threads(verify_file, files):
        yield rules.mark_duplicate(result) if identity and identity in seen_identities else result
        seen_identities.add(identity)
