"""Augmentation of PRPD patterns: the ways in which one defect looks different from run to run."""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from torch import Tensor

from pdedge_device.runtime.images import Frame

THUMBNAIL_SIDE = 168  # six pixels to each of the network's, so nearest-neighbour sampling does it no harm
ROTATION = 12.0  # degrees
SHIFT = (0.07, 0.05)  # of the width and the height
LOG_ZOOM = (0.05, 0.25)  # in phase and in amplitude
NOISE = 0.02  # of an image's range, at most


class Turns(NamedTuple):
    """The chances are below a half, so that classes which differ only in polarity or direction can be told apart."""

    polarity: float  # the chance of swapped half cycles, and that of upside down
    mirror: float
    noise: float


AFRESH = Turns(0.3, 0.3, NOISE)
# The built-in model tells the rising voltage from the falling, and a mirror would make it forget.
SPECIALISING = Turns(0.45, 0, 0.08)


def thumbnail(frame: Frame) -> Image.Image:
    scale = THUMBNAIL_SIDE / math.sqrt(frame.size)
    size = max(1, round(frame.shape[1] * scale)), max(1, round(frame.shape[0] * scale))
    return Image.fromarray(frame).resize(size, Image.Resampling.BOX)


def moved(picture: Image.Image, random: Generator) -> Frame:
    """Rotated, shifted and zoomed before it is shrunk to the network's size, which keeps its dots as sharp."""
    angle = math.radians(random.uniform(-ROTATION, ROTATION))
    rotation = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    linear = np.exp(random.uniform(-1, 1, 2) * LOG_ZOOM)[:, np.newaxis] * rotation
    size = np.array(picture.size)
    offset = size / 2 - linear @ (size / 2) + size * random.uniform(-1, 1, 2) * SHIFT
    affine = (*linear[0], offset[0], *linear[1], offset[1])
    return np.asarray(picture.transform(picture.size, Image.Transform.AFFINE, affine))


def turned(batch: Tensor, turns: Turns) -> Tensor:
    """Some images with their half cycles swapped, upside down or mirrored; all with a little noise.

    A network that cannot rely on one run's outline has to learn what all runs of a class share.
    """
    draws = torch.rand(3, len(batch), 1, 1, 1)
    (swap, flip), mirror = draws[:2] < turns.polarity, draws[2] < turns.mirror
    batch = torch.where(swap, batch.roll(batch.shape[3] // 2, 3), batch)
    batch = torch.where(flip, batch.flip(2), batch)
    return noisy(torch.where(mirror, batch.flip(3), batch), turns.noise)


def noisy(batch: Tensor, most: float = NOISE) -> Tensor:
    sigma = most * batch.amax((2, 3), keepdim=True) * torch.rand(len(batch), 1, 1, 1) ** 3
    return batch + sigma * torch.randn_like(batch)
