import pytest

from collector.errors import InputError
from review.benchmark.uploaded_predictions import MAX_PREDICTION_LENGTH, read_predictions


def match_predictions(text, name="p.csv"):
    return read_predictions(text.encode(), name).match_clips(["a", "b"], ["c"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.csv", 'id,prediction\na,"ja, så"\nb,\nwithdrawn,x\n'),
        (
            "p.csv",
            "Run 7\n\nFile;Text;Hypothesis\nclips/a.flac;ref;ja, så\nC:\\clips\\B.wav;ref;\n",
        ),
        ("p.json", '[{"id": "a", "text": "ja, så"},\n {"id": "b", "text": ""}]'),
        ("p.tsv", "id\ttext\na\tja, så\nb\t\n"),
        (
            "p.jsonl",
            '\ufeff{"audio_filepath": "audio/a.flac", "text": "ref", "pred_text": "ja, så"}\r\n\n'
            '{"audio_filepath": "audio/b.flac", "text": "ref", "pred_text": null}\n',
        ),
    ],
)
def test_common_layouts_parse_to_same_predictions(name, text):
    assert match_predictions(text, name) == {"a": "ja, så", "b": ""}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "p.csv",
            "id,prediction\na,x\nc,x\n",
            "no prediction for 1 of the 2 clean clips, such as b",
        ),
        ("p.csv", "id,prediction\na,x\nb,x\na,y\n", "line 4: a has another prediction"),
        ("p.csv", "id,prediction\na,\nb,\n", "Every prediction in p.csv is empty"),
        ("p.json", "[1, 2]", "not a JSON array of objects"),
        ("p.csv", "id,score\na,1\n", "no column “prediction”"),
        ("p.csv", f"id,prediction\na,{'x' * (MAX_PREDICTION_LENGTH + 1)}\n", "longer than 5,000"),
        ("p.jsonl", '{"id": "a", "text": "x"}\n[1]\n', "line 2: each line must be one JSON object"),
        ("p.jsonl", '{"id": "a", "text": ["x"]}\n', "line 1: there is no text under “prediction”"),
        # The reference must not stand in for a prediction that is missing.
        (
            "p.jsonl",
            '{"id": "a", "text": "ref"}\n{"id": "b", "text": "ref", "pred_text": "x"}\n',
            "line 1: there is no text under “prediction”",
        ),
    ],
)
def test_invalid_prediction_file_error_includes_cause(name, text, message):
    with pytest.raises(InputError, match=message):
        match_predictions(text, name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.csv", "id,text,whisper_output\na,ref,hyp\n"),
        ("p.csv", "ID;Transcript;Whisper output\na;ref;hyp\n"),
        ("p.csv", "id,prediction,hypothesis,whisper_output\na,x,y,hyp\n"),
        ("p.csv", "id,whisper_output\na,hyp\n"),
        ("p.jsonl", '{"id": "a", "text": "ref", "whisper_output": "hyp"}\n'),
    ],
)
def test_ambiguous_column_must_be_specified(name, text):
    with pytest.raises(InputError, match=r"(?i)whisper.output"):
        read_predictions(text.encode(), name)
    assert read_predictions(text.encode(), name, "Whisper_Output").rows[0][1:] == ("a", "hyp")


@pytest.mark.parametrize(
    ("name", "text", "column"),
    [
        ("p.csv", "id,Text,duration,speaker,reference\na,hyp,1.5,s1,ref\n", "Text"),
        ("p.csv", "id,text,pred_text,notes\na,ref,hyp,ok\n", "pred_text"),
        ("p.json", '[{"id": "a", "text": "hyp", "segments": [{}], "seconds": 1e-5}]', "text"),
    ],
)
def test_an_unambiguous_column_is_read_and_recorded(name, text, column):
    supplied = read_predictions(text.encode(), name)
    assert (supplied.rows[0][2], supplied.settings["column"]) == ("hyp", column)


def test_an_empty_output_column_does_not_make_the_reference_the_prediction():
    with pytest.raises(InputError, match="whisper_output"):
        read_predictions(b"id,text,whisper_output\na,ref,\n", "p.csv")


@pytest.mark.parametrize(
    ("name", "content"), [("p.csv", b"id,text\na,x\n"), ("p.json", b'[{"id": "a", "text": "x"}]')]
)
def test_specified_column_must_exist(name, content):
    with pytest.raises(InputError, match="no column “output”"):
        read_predictions(content, name, "output")
