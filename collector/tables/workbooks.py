"""Reader for xlsx workbooks, with size limits."""

import io
import string
import zipfile
import zlib
from functools import lru_cache
from xml.parsers import expat

from python_calamine import CalamineError, CalamineWorkbook

from collector.tables import archives
from collector.tables.delimited import Record
from collector.tables.errors import TableError

MAX_UNPACKED_BYTES = 128 * 2**20
MAX_CELLS = 5_000_000

_READ_ERRORS = (
    *(CalamineError, expat.ExpatError, zipfile.BadZipFile, zlib.error),
    *(RuntimeError, EOFError, ValueError, LookupError),  # encrypted, truncated or malformed
)


def read_sheets(data: bytes, name: str) -> list[list[Record]]:
    try:
        _check_size(data, name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [book.get_sheet_by_name(tab, load_merged_cells=False) for tab in book.sheet_names]
        grids = [sheet.to_python(skip_empty_area=False) for sheet in sheets]
    except TableError:
        raise
    except _READ_ERRORS as error:
        raise TableError(f"{name} is not a readable xlsx workbook ({error}).") from error
    return [
        [
            (line, [_format_cell(value) for value in values])
            for line, values in enumerate(grid, start=1)
        ]
        for grid in grids
    ]


def _check_size(data: bytes, name: str) -> None:
    with archives.open_archive(
        io.BytesIO(data), name=name, max_bytes=MAX_UNPACKED_BYTES
    ) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise TableError(f"{name} is not an xlsx workbook. Save it as xlsx or CSV.")
        checker = _SizeChecker(name)
        for member in sorted(archive.infolist(), key=lambda member: not _is_shared_strings(member)):
            with archive.open(member) as file:
                xml = file.read(member.file_size + 1)
            if _is_shared_strings(member) or b"sheetData" in xml:
                checker.check_xml(xml)


def _is_shared_strings(member: zipfile.ZipInfo) -> bool:
    return member.filename.lower().endswith("sharedstrings.xml")


class _SizeChecker:
    """Streaming check of the memory that a workbook needs once parsed.

    A sheet is loaded as a dense matrix, so one cell at a high index can allocate gigabytes. So can
    one long shared string, which is copied into every cell that references it.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._string_lengths: dict[int, int] = {}
        self._cells = self._characters = 0

    def check_xml(self, xml: bytes) -> None:
        self._row = self._column = self._width = self._height = 0
        self._is_shared = self._in_strings = False
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = (
            self._handle_element,
            self._handle_text,
        )
        parser.Parse(xml, True)
        self._cells += self._width * self._height

    def _handle_element(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "c":
            self._is_shared = attributes.get("t") == "s"
            if cell_reference := attributes.get("r"):
                letters = cell_reference.rstrip(string.digits)
                self._column = _parse_column_letters(letters)
                self._row = int(cell_reference[len(letters) :] or self._row)
            else:
                self._column += 1
        elif tag in ("v", "is") and (self._row > self._height or self._column > self._width):
            self._width, self._height = max(self._width, self._column), max(self._height, self._row)
            if self._cells + self._width * self._height > MAX_CELLS:
                raise TableError(
                    f"{self._name} spans more than {MAX_CELLS:,} cells. "
                    "Delete the cells outside the table.",
                    "too_large",
                )
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        elif tag == "si":
            self._in_strings = True
            self._string_lengths[len(self._string_lengths)] = 0

    def _handle_text(self, text: str) -> None:
        if self._in_strings:
            self._string_lengths[len(self._string_lengths) - 1] += len(text)
        elif self._is_shared and text.strip().isdecimal():
            self._characters += self._string_lengths.get(int(text), 0)
            self._is_shared = False
            if self._characters > MAX_UNPACKED_BYTES:
                limit = MAX_UNPACKED_BYTES // 2**20
                raise TableError(f"{self._name} unpacks to more than {limit} MB.", "too_large")


@lru_cache(maxsize=1024)
def _parse_column_letters(letters: str) -> int:
    number = 0
    for letter in letters[:4].upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def _format_cell(value: object) -> str:
    # A spreadsheet keeps every number as a float, tiers and postcodes too.
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)
