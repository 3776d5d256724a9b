import json
import shutil
import sys
from io import StringIO
from pathlib import Path

import jiwer
import pytest
from django.core.management import CommandError, call_command
from huggingface_hub import hf_hub_download

from collector.speech import recognisers
from collector.speech.audio.decoding import decode_audio
from collector.speech.recognisers import UnusableModelError, store
from collector.speech.recognisers.cache import RecogniserCache
from collector.speech.text.normalisation import Language, normalise_text
from review.benchmark import decoders
from tests.review.benchmark.transcription_server import serve_transcriptions
from tests.support.corpus import PROMPTS
from tests.support.voice import synthesise_wav

pytestmark = pytest.mark.heavy
TINY = "openai/whisper-tiny"


def test_real_model_is_benchmarked_on_release(make_clip, tmp_path):
    make_clip(PROMPTS[0], state="clean", heard=["x"]).transcripts.update(recogniser=f"{TINY}@main")
    call_command("release", "test", "1.0", "--out", str(tmp_path / "release"), stdout=StringIO())
    arguments = [str(tmp_path / "release"), "--model", TINY, "--out", str(tmp_path)]
    call_command("benchmark", *arguments, stdout=StringIO())
    model = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))["models"][TINY]
    assert model["wer"] < 0.5
    assert model["on_panel"]
    assert model["speed"] > 0
    assert len(model["revision"]) == 40


def test_a_model_with_no_native_back_end_runs_through_transformers(monkeypatch):
    pytest.importorskip("transformers", reason="the transformers extra is not installed")
    pytest.importorskip("torch", reason="the transformers extra is not installed")

    def refuse_model(name, progress, revision):
        raise UnusableModelError(f"{name} is not Whisper or wav2vec2.")

    monkeypatch.setattr(store, "prepare_model", refuse_model)
    monkeypatch.setattr(recognisers, "_cache", RecogniserCache())
    decoder = decoders.open_decoder(TINY, Language("en"))
    text, _ = decoder.transcribe_timed(decode_audio(synthesise_wav(PROMPTS[0])))
    assert jiwer.wer(normalise_text(PROMPTS[0]), normalise_text(text)) < 0.5
    assert decoder.settings["runtime"].startswith("transformers")
    assert decoder.settings["language"] == "en"
    with pytest.raises(UnusableModelError, match="does not know the language 'se'"):
        decoders.open_decoder(f"transformers:{TINY}", Language("se"))
    with pytest.raises(UnusableModelError, match="only be used in a benchmark"):
        recognisers.load_recogniser(f"transformers:{TINY}")


def test_missing_extra_error_names_the_package_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(UnusableModelError, match=r"install misheard\[transformers\]"):
        decoders.open_decoder(f"transformers:{TINY}", Language("sv"))


@pytest.mark.django_db
def test_one_command_compares_a_checkpoint_a_server_and_a_file(shared, tmp_path):
    source, dataset = shared / "en-commonvoice", tmp_path / "dataset"
    dataset.mkdir()
    rows = [line.split("\t") for line in (source / "manifest.tsv").read_text().splitlines()[1:3]]
    manifest = [
        {"audio": Path(shutil.copy(source / row[0], dataset)).name, "text": row[1]} for row in rows
    ]
    (dataset / "test.jsonl").write_text("\n".join(map(json.dumps, manifest)))
    predictions = [{"id": row["audio"], "prediction": "unrelated"} for row in manifest]
    (tmp_path / "file.json").write_text(json.dumps(predictions))
    checkpoint = Path(hf_hub_download(TINY, "model.safetensors")).parent
    recogniser = recognisers.load_recogniser(TINY)

    def transcribe_request(request):
        language = Language(request.fields["language"].decode())
        return recogniser.transcribe_standard(decode_audio(request.fields["file"]), language)

    with serve_transcriptions(transcribe_request) as server, pytest.raises(CommandError) as error:
        models = [
            f"local={checkpoint}",
            f"served={server.url}#{TINY}",
            f"file={tmp_path}/file.json",
        ]
        options = {"baseline": "local", "language": "en", "out": tmp_path, "stdout": StringIO()}
        call_command("benchmark", dataset, "--model", *models, **options)
    assert (error.value.returncode, len(server.requests)) == (4, 2)
    models = json.loads((tmp_path / "results.json").read_text())["models"]
    assert models["served"]["wer"] == models["local"]["wer"] < models["file"]["wer"] == 1
