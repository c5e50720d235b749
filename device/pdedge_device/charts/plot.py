"""Finds the plot in a screenshot, from the long straight edges of its axes, its grid or its own background."""

from collections import defaultdict
from functools import reduce

import numpy as np

from pdedge_device.charts.colour_bar import before_bar
from pdedge_device.charts.edges import ALONG, AXIS, BLUR, Edge, find_edges
from pdedge_device.charts.sheet import Box, Sheet

GROUND = 0.04  # of the picture, from which a shade is a background
SLACK = 0.04  # of the picture's side, by which ticks and crossings move the end of a line
NESTED = 0.2  # of a panel's area, under which a box inside it is a legend
BAND = 0.7  # of the picture's height, at most
GRID = 6  # upright edges that begin and end together, which only a plot has


def find_plot(sheet: Sheet) -> Box | None:
    width, height = sheet.box.size
    rows, columns = sheet.lightness(sheet.box, (ALONG, height)), sheet.lightness(sheet.box, (width, ALONG))
    shares = np.bincount(rows[:: 1 + height // 48].ravel() >> 2, minlength=64)
    grounds = (shares > GROUND * shares.sum()).repeat(4)
    level = find_edges(rows, grounds, width)
    upright = find_edges(np.ascontiguousarray(columns.T), grounds, height) if level else []
    if _sides_reached(upright, width, height) + _sides_reached(level, height, width) >= 3:
        return Box(1, 1, width - 1, height - 1)  # a grid that runs out of the picture leaves no margin to cut
    slack = SLACK * width, SLACK * height
    box = _innermost(level, upright, *slack) or _ruled(level, sheet.box)
    if box and _is_band(box, sheet.box, upright):
        box = None
    left, top, right, bottom = _snapped(box, level, upright, *slack) if box else sheet.box
    shades = columns[top * ALONG // height : bottom * ALONG // height, left:right]
    right, left = (
        left + before_bar(shades, [edge.place - left for edge in upright]),
        right - before_bar(shades[:, ::-1], [right - edge.place for edge in upright]),
    )
    return Box(left, top, right, bottom) if box or right - left < width else None


def _sides_reached(edges: list[Edge], side: int, length: int) -> int:
    """How many of two opposite sides of the picture thin lines run into, away from its corners."""
    places = {edge.place for edge in edges}
    lines = [edge for edge in edges if 3 * SLACK < edge.place / side < 1 - 3 * SLACK and _is_thin(edge, places)]
    return any(line.start == 0 for line in lines) + any(line.end == length for line in lines)


def _is_thin(edge: Edge, places: set[int]) -> bool:
    return edge.place + BLUR in places or edge.place + BLUR + 1 in places


def _innermost(level: list[Edge], upright: list[Edge], across: float, down: float) -> Box | None:
    """Of the boxes that two edges span which meet. A window's panels hold the plot, with room for its labels."""
    rows_by_ends, columns_by_ends = _by_ends(level), _by_ends(upright)
    boxes = {
        Box(left, top, right, bottom)
        for (left, right), rows in rows_by_ends.items()
        for (top, bottom), columns in columns_by_ends.items()
        if _bound(columns, left, right, across) and _bound(rows, top, bottom, down)
    }

    def holds(outer: Box, inner: Box) -> bool:
        left, top = inner.left - outer.left, inner.top - outer.top
        right, bottom = outer.right - inner.right, outer.bottom - inner.bottom
        if inner.area < NESTED * outer.area or top < down / 3 or bottom < down / 2 or min(left, right) < 0:
            return False
        has_axis = any(inner.bottom - down < y < inner.bottom + AXIS for y in rows_by_ends[inner.left, inner.right])
        slack = min(down, (top + bottom) / 4)
        if not has_axis or _is_crossed(inner.left, inner.right, outer.top, outer.bottom, upright, slack):
            return False
        if len(columns_by_ends[inner.top, inner.bottom]) >= GRID and left + right < 2 * across:
            return True
        apart = left > across / 2 and right > across / 3
        return apart and not _is_crossed(inner.top, inner.bottom, outer.left, outer.right, level, across)

    largest_first = sorted(boxes, key=lambda box: (-box.area, box))
    return reduce(lambda outer, box: box if holds(outer, box) else outer, largest_first) if boxes else None


def _bound(places: list[int], start: int, end: int, slack: float) -> bool:
    """Whether edges are an axis at either end, or a grid between. One or two elsewhere are the pattern's own."""
    inside = [place for place in places if start - slack < place < end + slack]
    return len(inside) > 2 or any(min(place - start, end - place) < 3 * slack for place in inside)


def _is_band(box: Box, whole: Box, upright: list[Edge]) -> bool:
    """A floor of noise has straight edges too. It is low, leaves no room for labels beside it, and has no grid."""
    lines = sum(abs(start - box.top) + abs(end - box.bottom) < 2 * SLACK * whole.bottom for _, start, end in upright)
    return box.size[0] > (1 - SLACK) * whole.right and box.size[1] < BAND * whole.bottom and lines < GRID


def _by_ends(edges: list[Edge]) -> dict[tuple[int, int], list[int]]:
    places = defaultdict(list)
    for place, start, end in edges:
        places[start, end].append(place)
    return places


def _is_crossed(first: int, last: int, start: int, end: int, edges: list[Edge], slack: float) -> bool:
    """Whether a line as long as the outer box runs through the inner, which is then only some cells of a grid."""
    return any(
        first + AXIS < place < last - AXIS and abs(head - start) + abs(tail - end) < 2 * slack
        for place, head, tail in edges
    )


def _ruled(level: list[Edge], whole: Box) -> Box | None:
    """A grid of level lines alone, as spreadsheets draw: three or more, which begin and end together after a margin."""
    places, slack = {edge.place for edge in level}, SLACK * whole.right
    thin = [edge for edge in level if _is_thin(edge, places)]
    if len(thin) < 3:
        return None
    _, start, end = max(thin, key=lambda edge: edge.end - edge.start)
    lines = [edge.place for edge in thin if abs(edge.start - start) + abs(edge.end - end) < slack]
    if len(lines) < 3 or lines[-1] - lines[0] < whole.bottom / 2 or start < slack / 2:
        return None
    return Box(start, lines[0], end, lines[-1] + BLUR)


def _snapped(box: Box, level: list[Edge], upright: list[Edge], across: float, down: float) -> Box:
    """Each side moves to the inside of its axis, since the ends of lines run on into ticks and their labels."""

    def side(end: int, inward: int, places: list[int], slack: float) -> int:
        depths = sorted(
            depth for place in places if -AXIS - min(slack, across) / 4 < (depth := (place - end) * inward) < slack
        )
        return end + inward * (max((depth for depth in depths if depth <= depths[0] + AXIS), default=0) + 1)

    def spanning(edges: list[Edge], start: int, end: int, slack: float) -> list[int]:
        inside = (edge for edge in edges if edge.start > start - 2 * slack and edge.end < end + 4 * slack)
        return [edge.place for edge in inside if edge.end - edge.start > (end - start) / 3]

    rows, columns = spanning(level, box.left, box.right, across), spanning(upright, box.top, box.bottom, down)
    top, bottom = side(box.top, 1, rows, 1.5 * down), side(box.bottom, -1, rows, 3 * down)
    return Box(side(box.left, 1, columns, 3 * across), top, side(box.right, -1, columns, 1.5 * across), bottom)
