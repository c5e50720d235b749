import json

import numpy as np
import openpyxl
import pytest

from pdedge.datasets.labels import read_labels
from pdedge.reading.waveforms import ReadOptions
from pdedge_device.errors import InputError

CELLS = {
    "p": [f"{number}.png" for number in range(6)],
    "l": ["décharge"] * 3 + ["void"] * 3,
    "k": list("000111"),
    "s": list("aabbcc"),
    "x": list("uvuvuv"),
    "n": list("123456"),
}


@pytest.fixture
def labels(tmp_path):
    def read(header, columns, encoding="utf-8", **options):
        rows = map(",".join, zip(*(CELLS[column] for column in columns), strict=True))
        (tmp_path / "l.csv").write_text("\n".join([header, *rows]), encoding)
        _, *found = zip(*read_labels(tmp_path / "l.csv", ReadOptions(**options)), strict=True)
        return "".join(key for cells in found for key in CELLS if CELLS[key] == list(cells))

    return read


@pytest.mark.parametrize("name", ["specimen", "run", "Run No.", "specimen_id", "Test object", "machineName", "source"])
def test_a_column_that_groups_the_files_is_the_source(labels, name):
    assert labels(f"path,label,{name}", "pls") == "ls"


@pytest.mark.parametrize(
    ("header", "columns", "found"),
    [
        ("file,PD source", "pl", "l"),
        ("file,Befund,specimen", "pls", "ls"),
        ("id,file,defect type", "npl", "l"),
        ("file,class_id,class_name", "pkl", "l"),
        ("file,label,class_id", "plk", "l"),
    ],
)
def test_a_plain_table_is_not_asked_about(labels, header, columns, found):
    assert labels(header, columns) == found


@pytest.mark.parametrize("header", ["path,label,voltage,day", "path,label,specimen,run", "path,label,source,sensor"])
def test_any_other_column_that_groups_them_is_asked_about(labels, header):
    with pytest.raises(InputError, match="--source-column"):
        labels(header, "plsx")
    assert labels(header, "plsx", source_column=header.split(",")[2]) == "ls"
    assert labels(header, "plsx", source_column="none") == "l"


@pytest.mark.parametrize(
    "header",
    [
        "file,PD source,sensor type",
        "file,source,sensor type",
        "file,class,type",
        "file,PD source,type",
        "file,origin,kind",
        "",
    ],
)
def test_the_label_is_never_guessed(labels, header):
    with pytest.raises(InputError, match="--label-column"):
        labels(header, "plx")
    assert labels(header, "plx", label_column=2, source_column="none") == "l"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_every_usual_encoding(labels, encoding):
    assert labels("path,label", "pl", encoding) == "l"


def test_a_workbook_of_labels_and_the_options_reach_a_command(cli, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["file", "PD source", "sensor type"])
    for name in "a.xml", "b.csv", "c.csv":
        np.savetxt(tmp_path / name, [[4.6, 1], [4.7, 1.1]], header="phase,q", delimiter=",")
        book.active.append([name, "corona", "UHF"])
    book.save(path := tmp_path / "l.xlsx")
    assert "--label-column" in cli("evaluate", path).stderr
    found = json.loads(cli("evaluate", path, "--label-column", "pd source", "--phase-unit", "rad", "--json").stdout)
    assert (found["total"], ".xml, a format that is not read" in found["unreadable"][0]) == (2, True)
