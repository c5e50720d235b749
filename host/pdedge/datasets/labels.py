"""A CSV of paths and labels, with an optional source."""

import re
from collections import Counter
from pathlib import Path, PurePath

from pdedge.reading.inputs import is_input
from pdedge.reading.tables import read_rows
from pdedge_device.errors import InputError

_LABEL = re.compile(r"label|class|category|defect|type|target", re.IGNORECASE)
_SOURCE = re.compile(r"source|group|machine", re.IGNORECASE)


def read_labels(path: Path) -> list[tuple[str, str, str | None]]:
    """Each file's name, label and source. The column of paths is the one that holds file names."""
    rows = [{column: cell for column, cell in enumerate(row) if cell} for row in read_rows(path)]
    votes = Counter(column for row in rows if len(row) > 1 for column in row if is_input(PurePath(row[column])))
    if not votes:
        raise InputError(f"{path}: expected rows such as corona/1.png,corona, found none; list paths and labels")
    names = votes.most_common(1)[0][0]
    first = next(index for index, row in enumerate(rows) if len(row) > 1 and is_input(PurePath(row.get(names, ""))))
    header, rows = rows[first - 1] if first else {}, rows[first:]
    others = sorted({column for row in rows for column in row} - {names})
    sources = [column for column in others if _SOURCE.search(header.get(column, ""))]
    others = [column for column in others if column not in sources]
    labels = [column for column in others if _LABEL.search(header.get(column, ""))] or others
    labels = [column for column in labels if header.get(column, "").lower() == "label"] or labels
    if len(labels) != 1:
        raise InputError(
            f"{path}: expected one column of labels, found {len(labels)}; add the header path,label,source"
        )
    for row in rows:
        if names not in row or labels[0] not in row:
            raise InputError(
                f"{path}: expected a path and a label, found {', '.join(row.values())!r}; complete the row"
            )
    return [(row[names].replace("\\", "/"), row[labels[0]], row.get(sources[0]) if sources else None) for row in rows]
