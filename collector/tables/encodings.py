"""Decoding of text files whose encoding may be unknown."""

import re

import chardet

from collector.tables.errors import TableError

# What spreadsheets and editors write. With rarer candidates, short files are misdetected.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *(f"cp{page}" for page in (866, 874, 932, 949, *range(1250, 1259))),
    *("gb18030", "big5", "euc-jp", "koi8-r", "iso8859-2", "mac-roman", "mac-cyrillic"),
)
# chardet's errors occur on short samples, where the next candidate is nearly as confident.
SHORT_SAMPLE_BYTES = 32
SHORT_SAMPLE_CONFIDENCE_RATIO = 1.4
ZIP_SIGNATURE = b"PK\x03\x04"

_ASCII = bytes(range(128))
_NON_ASCII_PHRASE = re.compile(r"[^\s,;]{0,20}[^\x00-\x7f][^\t\r\n,;]{0,30}")
_ADVICE = "Save it as UTF-8 or as xlsx, or import it with an explicit encoding (--encoding)."


def decode_text(data: bytes, name: str, encoding: str = "") -> tuple[str, str]:
    """Return `data` decoded, and its encoding. Detect an empty `encoding` or raise `TableError`."""
    encoding = encoding or _detect_encoding(data, name)
    try:
        return data.decode(encoding), encoding
    except LookupError:
        raise TableError(f"Unknown encoding “{encoding}”. Use a name such as cp1252.") from None
    except ValueError as error:
        raise TableError(f"{name} is not readable as text in {encoding}. {_ADVICE}") from error


def transcode_to_utf8(data: bytes, name: str, encoding: str) -> bytes:
    """Convert `data` from `encoding` to UTF-8. Return an xlsx workbook unchanged."""
    return data if data.startswith(ZIP_SIGNATURE) else decode_text(data, name, encoding)[0].encode()


def describe_decoding(text: str, name: str, encoding: str) -> str:
    """Return a notice with a sample of `text` for the user to check, or "" for Unicode."""
    if encoding.lower().startswith("utf") or text.isascii():
        return ""
    return f"{name} was read as {encoding}: “{_get_sample(text)}”"


def _detect_encoding(data: bytes, name: str) -> str:
    best, *others = chardet.detect_all(
        data, ignore_threshold=True, include_encodings=ENCODINGS, max_bytes=len(data)
    )
    encoding = best["encoding"] or "utf-8"
    is_short = len(data.translate(None, _ASCII)) < SHORT_SAMPLE_BYTES
    min_confidence = best["confidence"] / (SHORT_SAMPLE_CONFIDENCE_RATIO if is_short else 1)
    for rival in (other["encoding"] for other in others if other["confidence"] >= min_confidence):
        text, rival_text = (data.decode(each or encoding, "replace") for each in (encoding, rival))
        if text != rival_text:
            raise TableError(
                f"The encoding of {name} is ambiguous: it could be {encoding} "
                f"(“{_get_sample(text)}”) or {rival} (“{_get_sample(rival_text)}”). {_ADVICE}",
                "encoding",
            )
    return encoding


def _get_sample(text: str) -> str:
    match = _NON_ASCII_PHRASE.search(text)
    return "".join(filter(str.isprintable, match[0])) if match else ""
