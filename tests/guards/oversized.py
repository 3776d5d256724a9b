"""Generators of files that exceed input limits, mostly only once decompressed or decoded."""

import io
import struct
import zipfile
import zlib

import av
import numpy as np
import openpyxl

MB = 2**20
SHEET = "xl/worksheets/sheet1.xml"
SPREADSHEET = b'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'


def encode_silence(hours):
    """Return `hours` hours of silent AAC, built by repeating a 10 s ADTS stream."""
    file = io.BytesIO()
    with av.open(file, "w", format="adts") as container:
        stream = container.add_stream("aac", rate=48_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 48_000 * 10), np.float32), "fltp", "mono")
        frame.sample_rate = 48_000
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue() * 360 * hours


def make_zip(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def make_zip_with_zeros(files, name, *, megabytes, declared=None):
    """Return a zip of `files` plus `name`: `megabytes` of zeros, with header size `declared`."""
    packer = zlib.compressobj(wbits=-15)
    block = packer.compress(bytes(MB)) + packer.flush(zlib.Z_FULL_FLUSH)
    file = io.BytesIO(make_zip(files))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(name, block * megabytes + packer.flush())
        member = archive.getinfo(name)  # written to the central directory on close
        member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, declared or megabytes * MB
    return file.getvalue()


def make_zip_with_many_names(count):
    """Return a zip whose central directory has `count` entries for one empty file."""
    single = make_zip({"a": ""})
    start, end = single.index(b"PK\x01\x02"), single.index(b"PK\x05\x06")
    directory = single[start:end] * count
    closing = struct.pack("<4s4H2LH", b"PK\x05\x06", 0, 0, 1, 1, len(directory), start, 0)
    return single[:start] + directory + closing


def get_workbook_parts():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["text"])
    book.save(file)
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def make_workbook(rows, shared=b"text"):
    """Return XLSX bytes with the XML `rows` as sheet data and `shared` as the shared string."""
    return make_zip(
        get_workbook_parts()
        | {
            SHEET: b"<worksheet %s><sheetData>%s</sheetData></worksheet>" % (SPREADSHEET, rows),
            "xl/sharedStrings.xml": b"<sst %s><si><t>%s</t></si></sst>" % (SPREADSHEET, shared),
        }
    )
