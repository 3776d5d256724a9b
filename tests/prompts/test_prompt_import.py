import pytest
from django.core.management import CommandError, call_command

from prompts.models import Prompt


@pytest.fixture
def run_import(german, tmp_path, capsys):
    def run_import(content, *options, name="prompts.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        call_command("import_prompts", tmp_path / name, "--campaign", "de", *options)
        return capsys.readouterr()

    return run_import


def get_stored_prompts(campaign):
    prompts = Prompt.objects.filter(tier__campaign=campaign).order_by("pk")
    return list(prompts.values_list("text", "tier__level"))


def test_duplicates_are_skipped_and_problems_reported_by_line(run_import, german):
    printed = run_import(
        "Sentence;Level\n"
        'Guten  Tag!;1\nguten tag;2\n"Zwei\nZeilen";tricky\nWohin;7\n;1\n123;1\n<b>Fett</b>;1\n'
        f"Ohne Stufe;\n{'lang ' * 70};1\nSchön;3,0\nSchon;3\n"
    )
    assert printed.out == "4 added, 7 skipped\n"
    assert get_stored_prompts(german) == [
        ("Guten Tag!", 1),
        ("Zwei Zeilen", 2),
        ("Schön", 3),
        ("Schon", 3),
    ]
    assert [line.split(":")[0] for line in printed.err.splitlines()] == [
        f"line {number}" for number in range(6, 12)
    ]
    assert "no tier “7”. The campaign has 1 (Everyday)" in printed.err


def test_reimport_does_not_restore_retired_prompts(run_import, german):
    run_import("text,tier\nHallo,1\n")
    Prompt.objects.filter(text="Hallo").update(retired=True)
    assert run_import("text,tier\nHallo,1\n").out == "0 added, 1 skipped\n"


def test_plain_list_uses_the_tier_option(run_import, german):
    with pytest.raises(CommandError, match="gives no tiers"):
        run_import("Ja, bitte\nNein, danke\n", name="list.txt")
    run_import("Ja, bitte\nNein, danke\n", "--tier", "2", name="list.txt")
    assert get_stored_prompts(german) == [("Ja, bitte", 2), ("Nein, danke", 2)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("satz,stufe\nHallo,1\n", "no column “text”"),
        ("text,tier\n", "no prompts"),
        ("text,tier\nHallo,9\n", "line 2: there is no tier"),
    ],
)
def test_file_without_valid_rows_raises_an_error_with_the_cause(run_import, content, cause):
    with pytest.raises(CommandError, match=cause):
        run_import(content)
