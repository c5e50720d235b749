import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pytest

from pdedge_device.errors import InputError
from pdedge_device.records import Format, Inline, copied, decode, encode


class Point(NamedTuple):
    x: int
    y: float


@dataclass(frozen=True)
class Label:
    text: str
    side: Literal["left", "right"] = "left"


@dataclass(frozen=True)
class Drawing:
    label: Inline[Label]
    points: dict[str, Point]
    band: tuple[float, float]
    layers: Sequence[Label] = ()
    scale: float | None = None
    closed: bool = False


FORMAT = Format("a drawing", Drawing, 2, "draw it again")
DRAWING = Drawing(Label("a"), {"p": Point(1, 2.5)}, (0.0, 1.0), (Label("b", "right"),), 3.0)
PLAIN = {
    "text": "a",
    "side": "left",
    "points": {"p": [1, 2.5]},
    "band": [0, 1],
    "layers": [{"text": "b", "side": "right"}],
    "scale": 3,
    "closed": False,
}


def test_a_record_is_plain_json_and_comes_back_with_its_types():
    assert encode(DRAWING) == PLAIN
    assert repr(decode(Drawing, PLAIN)) == repr(FORMAT.loads(FORMAT.dumps(DRAWING))) == repr(DRAWING)


def test_an_absent_field_takes_its_default_and_an_unknown_one_is_passed_over():
    plain = {"version": 1, "text": "a", "points": {}, "band": [0, 1], "added later": 1}
    assert FORMAT.loads(json.dumps(plain)) == Drawing(Label("a"), {}, (0, 1))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"side": "up"}, "side: expected 'left' or 'right', found 'up'"),
        ({"scale": "3"}, "scale: expected float, found '3'"),
        ({"scale": True}, "scale: expected float"),
        ({"scale": 10**400}, "too large"),
        ({"closed": 0}, "closed: expected bool"),
        ({"points": {"p": [1.5, 2]}}, "points: expected int, found 1.5"),
        ({"band": [0, 1, 2]}, "band"),
        ({"layers": "ab"}, "layers: expected Sequence"),
        ({"layers": [{}]}, "text"),
        ({"version": "2"}, "expected int"),
    ],
)
def test_a_wrong_field_is_named(change, cause):
    with pytest.raises(InputError, match=f"^x.json: expected a drawing, found a damaged.*{cause}.*; draw it again$"):
        FORMAT.loads(json.dumps({"version": 2} | PLAIN | change), "x.json")


def test_a_newer_version_is_refused_before_its_fields_are_read():
    with pytest.raises(InputError, match=r"^expected a drawing of version 2, found 3; upgrade pdedge$"):
        FORMAT.loads('{"version": 3}')


def test_a_record_is_copied_from_attributes_of_the_same_names():
    assert copied(Label, Label("a", "right"), text="b") == Label("b", "right")
