import csv
import io
import unicodedata
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collector.tables import reading
from collector.tables.reading import TableError, read_table
from collector.tables.writing import encode_csv, write_csv

ROWS = [("Sju sjömän, en båt", "1"), ('Hon sa "nej"', "2"), ("Åtta åsnor", "3")]
CLEAN = 'text,tier\n"Sju sjömän, en båt",1\n"Hon sa ""nej""",2\nÅtta åsnor,3\n'
SEMICOLONS = 'text;tier\nSju sjömän, en båt;1\n"Hon sa ""nej""";2\nÅtta åsnor;3\n'
UNQUOTED_TABS = 'text\ttier\nSju sjömän, en båt\t1\nHon sa "nej"\t2\nÅtta åsnor\t3\n'


def read_cells(data, **options):
    data = data.encode() if isinstance(data, str) else data
    table = read_table(data, required=["text"], optional=["tier"], **options)
    return [(row["text"], row["tier"]) for row in table]


def build_workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


FILE_VARIANTS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "unquoted tabs": UNQUOTED_TABS,
    "tabs from Excel": SEMICOLONS.replace(";", "\t").replace(ROWS[0][0], f'"{ROWS[0][0]}"'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": UNQUOTED_TABS.encode("utf-16"),
    "Windows": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "title": "Prompts, second batch\n\n" + SEMICOLONS,
    "separator line": "sep=;\n" + SEMICOLONS,
    "header in capitals": CLEAN.replace("text,tier", " TEXT , Tier "),
    "empty rows": CLEAN.replace("\n", "\n  \n,\n"),
    "trailing separator": SEMICOLONS.replace("\n", ";\n"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "header repeated": CLEAN.replace("Åtta", "text,tier\nÅtta"),
    "xlsx": build_workbook(
        [["Notes"]], [["Title"], [], [None, "Tier", "Text"], *[[None, int(n), t] for t, n in ROWS]]
    ),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_file_variants_parse_to_the_same_rows(variant):
    assert read_cells(FILE_VARIANTS[variant]) == ROWS


def test_unbalanced_quotes_in_tsv_do_not_merge_rows():
    texts = ['"Come here', "Plain", 'and stay."', '"Yes" she said', '"Whole."']
    data = "text\ttier\n" + "".join(f"{text}\t1\n" for text in texts)
    assert [text for text, _ in read_cells(data)] == texts


def test_line_numbers_include_title_and_blank_lines():
    table = read_table(b'Title\n\ntext,tier\n"two\nlines",1\n\nlast,2\n', required=["text"])
    assert [(row.line, row["text"]) for row in table] == [(4, "two\nlines"), (7, "last")]


def test_extra_cells_are_reported_by_line():
    data = b"tier,text\n1,Yes, please\n2,Fine\n"
    with pytest.raises(TableError, match="line 2: has more cells"):
        read_cells(data)
    table = read_table(data, required=["text"], lenient=True)
    assert [problem.line for problem in table.problems] == [2]
    assert [row["text"] for row in table] == ["Fine"]


def test_column_name_takes_precedence_over_alias():
    aliases = {"text": ["sentence"]}
    assert read_cells("sentence,text\na,b\n", aliases=aliases) == [("b", "")]
    assert read_cells("Sentence,x\na,b\n", aliases=aliases) == [("a", "")]


def test_header_is_optional_only_for_plain_lists():
    headerless = ["text", "tier"]
    assert read_cells("Yes, please\nNo, thanks\t2\n", name="a.TXT", headerless=headerless) == [
        ("Yes, please", ""),
        ("No, thanks", "2"),
    ]
    assert read_cells(build_workbook([["One", 1]]), headerless=headerless) == [("One", "1")]
    with pytest.raises(TableError, match=r"no column “text”.*satz,stufe"):
        read_cells("satz,stufe\nHallo,1\n", name="a.csv", headerless=headerless)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf\r\n", "is empty"),
        (b"text,Text\na,b\n", "two columns named"),
        (bytes(range(256)) * 9, "not readable as text"),
        (b"\xd0\xcf\x11\xe0rest", "Save it as xlsx"),
        (b"PK\x03\x04broken", "not a readable xlsx"),
        (b"text" + b",x" * 2000, "more than 1,000 columns"),
        (b"text\n" + b"\t" * 200_000, "line 2: longer than"),
        (build_workbook([["text"], ["a"]], [["Text"], ["b"]]), "on several sheets"),
    ],
    ids=["empty", "only a mark", "twice", "binary", "xls", "broken zip", "wide", "long", "sheets"],
)
def test_invalid_file_raises_an_error_with_the_cause(data, cause):
    with pytest.raises(TableError, match=cause):
        read_cells(data)


def test_row_cell_and_byte_limits_are_enforced(monkeypatch):
    with pytest.raises(TableError, match="more than 2 rows"):
        read_cells(CLEAN, max_rows=2)
    monkeypatch.setattr(reading, "MAX_CELLS", 5)
    with pytest.raises(TableError, match="more than 5 cells"):
        read_cells(CLEAN)
    monkeypatch.setattr(reading, "MAX_BYTES", 10)
    with pytest.raises(TableError, match="larger than"):
        read_cells(CLEAN)


def test_workbook_with_a_distant_cell_is_rejected_before_parsing():
    small, far = zipfile.ZipFile(io.BytesIO(build_workbook([["text"], ["a"]]))), io.BytesIO()
    with zipfile.ZipFile(far, "w") as archive:
        for name in small.namelist():
            archive.writestr(name, small.read(name).replace(b'r="A2"', b'r="Z1048576"'))
    with pytest.raises(TableError, match="spans more than"):
        read_cells(far.getvalue())


@pytest.mark.parametrize(
    ("value", "number"), [("17.0", 17), ("17,5", 17.5), ("−0,125", -0.125), ("1 200", 1200)]
)
def test_parse_number_accepts_locale_formats(value, number):
    assert read_table(f"n;m\n{value};".encode(), required=["n"]).rows[0].parse_number("n") == number


@pytest.mark.parametrize("value", ["1,234", "many", "nan", ""])
def test_parse_number_rejects_ambiguous_and_invalid_values(value):
    with pytest.raises(TableError, match="line 2: n"):
        read_table(f"n;m\n{value};x".encode(), required=["n"]).rows[0].parse_number("n")


def test_write_csv_escapes_formulas_but_not_numbers(tmp_path):
    write_csv(tmp_path / "out.csv", ["=a"], [["=1+1"], ["@me"], ["-ish"], ["-3.5"], [-2], ["ok"]])
    with (tmp_path / "out.csv").open(newline="") as file:
        written = [row[0] for row in csv.reader(file)]
    assert written == ["'=a", "'=1+1", "'@me", "'-ish", "-3.5", "-2", "ok"]


@settings(max_examples=150)
@given(st.lists(st.text("aZ åß語\"',;|=+-@\t\n😀", min_size=1).map(str.strip), min_size=1))
def test_csv_round_trips(texts):
    rows = [(text, "1") for text in texts]
    assert read_cells(encode_csv(["text", "tier"], rows)) == rows


@pytest.mark.parametrize(
    "text",
    ["å", "Größe", "Вану", "厄遣表ククズサ", "걺쑥굶", "किताब", "مرحبا", "ɧ ɕ ʉː", "13 ℃ 👩‍🎨"],
)
def test_short_utf8_file_is_decoded_correctly(text):
    assert read_cells(f"text;tier\n{text};1") == [(text, "1")]


@pytest.mark.parametrize(
    "lines",
    [
        ["Prompt, polite service is rare.", "Yes, it is."],
        ["Good morning", "Text, please", "Thanks"],
        ["Level, text and colour all matter here", "Fine"],
        ["sheep", "ship", "text", "test"],
    ],
)
def test_list_line_that_contains_a_column_name_is_not_a_header(lines):
    aliases = {"text": ["prompt"], "tier": ["level"]}
    options = {"name": "a.txt", "headerless": ["text", "tier"], "aliases": aliases}
    assert read_cells("\n".join(lines), **options) == [(line, "") for line in lines]


@pytest.mark.parametrize(
    "header", ["text", "My prompts\nSecond batch\nText", "text, source", "Text\tChecked?"]
)
def test_header_of_a_list_is_still_detected(header):
    options = {"name": "a.txt", "headerless": ["text", "tier"]}
    assert read_cells(f"{header}\nHello\n", **options) == [("Hello", "")]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1254", "Ağaçların altında güneşli bir öğle yemeği yedik."),
        ("mac-roman", "Le garçon a déjà goûté à la crème brûlée."),
        ("cp1257", "Rytą mūsų šeima važiavo į kaimą žiūrėti ežero."),
        ("cp1255", "הילדים שיחקו בגינה כל היום"),
        ("cp1256", "ذهب الأولاد إلى المدرسة في الصباح"),
        ("koi8-r", "Утром мы пошли гулять в старый парк."),
        ("gb18030", "我们今天早上一起去了学校旁边的公园。"),
        ("cp949", "오늘 아침에 우리는 학교에 갔습니다."),
    ],
)
def test_legacy_encoding_is_detected_and_reported(encoding, text):
    table = read_table(f"text\n{text}\n".encode(encoding), required=["text"])
    assert [row["text"] for row in table] == [text]
    assert " was read as " in table.encoding_notice


def test_ambiguous_encoding_is_rejected_unless_specified():
    data = "text\nnaïve café\n".encode("cp1252")
    with pytest.raises(TableError, match=r"ambiguous.*naïve café.*naďve café.*--encoding"):
        read_cells(data)
    assert read_cells(data, encoding="cp1252") == [("naïve café", "")]
    for encoding, cause in [("utf-8", "not readable as text in utf-8"), ("hex", "Unknown enc")]:
        with pytest.raises(TableError, match=cause):
            read_cells(data, encoding=encoding)
