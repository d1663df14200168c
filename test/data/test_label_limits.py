"""Small files that would take much time or memory are refused first."""

import zipfile

import openpyxl
import pytest

from surgwf_ros.data.labels import files, workbook
from surgwf_ros.data.labels.resolve import read_labels
from surgwf_ros.data.labels.tracks import Segment, flatten
from surgwf_ros.errors import InputError


@pytest.mark.parametrize(
    ("name", "start", "repeated", "count", "limit"),
    [
        ("a.csv", "frame,phase\n", "0,0\n", files.MAX_ROWS, "rows"),
        ("a.csv", "frame,phase\n0,0", ",", files.MAX_CELLS, "cells"),
        ("a.csv", "frame,phase" + ",a" * 1900 + "\n", "0,0\n", 10_000, "cells"),
        ("a.json", "[", "[],", files.MAX_JSON_VALUES, "JSON keys and values"),
    ],
    ids=["rows", "one row", "short rows", "json"],
)
def test_text_is_measured_before_it_is_split(tmp_path, name, start, repeated, count, limit):
    (tmp_path / name).write_text(start + repeated * count)
    with pytest.raises(InputError, match=f"limit of .* {limit}"):
        read_labels(tmp_path / name, 25)


def test_regions_cannot_multiply_past_the_limit(tmp_path):
    ranges = ",".join(['{"start":1,"end":2}'] * 2000)
    names = ",".join(['"a"'] * 2000)
    (tmp_path / "a.json").write_text(f'[{{"p": [{{"ranges": [{ranges}], "timelinelabels": [{names}]}}]}}]')
    with pytest.raises(InputError, match="segments"):
        read_labels(tmp_path / "a.json", 25)


def workbook_with(path, old, new):
    """Save a table of one segment, with a piece of its sheet's XML replaced."""
    book = openpyxl.Workbook()
    book.active.append(["start", "end", "phase"])
    book.active.append([0, 5, "a"])
    book.save(path.with_name("plain.xlsx"))
    with zipfile.ZipFile(path.with_name("plain.xlsx")) as plain, zipfile.ZipFile(path, "w") as changed:
        for name in plain.namelist():
            xml = plain.read(name)
            changed.writestr(
                name, xml.replace(old, new) if "sheet1" in name else xml, zipfile.ZIP_DEFLATED, 1
            )
    return path


@pytest.mark.parametrize(
    ("old", "piece", "count", "cause"),
    [
        (b"</sheetData>", b"<row/>", workbook.MAX_ELEMENTS, "XML elements"),
        (b"</sheetData>", b" " * 100, files.MAX_BYTES // 100, "unpacked"),
        (b"<worksheet", b'<!DOCTYPE a [<!ENTITY b "c">]>', 1, "not a readable xlsx"),
    ],
    ids=["elements", "bytes", "entities"],
)
def test_a_workbook_is_measured_unpacked(tmp_path, old, piece, count, cause):
    with pytest.raises(InputError, match=cause):
        read_labels(workbook_with(tmp_path / "a.xlsx", old, piece * count + old), None)


@pytest.mark.parametrize(
    "extra",
    [
        b'</sheetData><mergeCells><mergeCell ref="D1:XFD1048576"/></mergeCells>',
        b'<row r="99999"><c r="XFD99999" s="0"/></row></sheetData>',
    ],
)
def test_a_workbooks_empty_expanse_costs_nothing(tmp_path, extra):
    labels = read_labels(workbook_with(tmp_path / "a.xlsx", b"</sheetData>", extra), None)
    assert [segment[:3] for segment in labels.columns["phase"]] == [(0, 5, "a")]


def test_many_segments_may_all_overlap():
    track, problems = flatten([Segment(n, 40_000, str(n)) for n in range(20_000)])
    assert [segment[:3] for segment in track] == [(0, 1, "0")]
    assert "'1' overlaps '0'" in problems[0]
