"""From a picture to the frame that a model's manifest asks for."""

from typing import Any, BinaryIO

from numpy.typing import NDArray
from PIL import Image

from pdedge_device.files import StrPath
from pdedge_device.manifest import ImageSettings
from pdedge_device.runtime.images import Frame, opened_image, to_frame


def read_picture(file: StrPath | BinaryIO, settings: ImageSettings) -> Frame:
    with opened_image(file) as image:
        return frame_of(image, settings)


def frame_of(image: NDArray[Any] | Image.Image, settings: ImageSettings) -> Frame:
    return to_frame(image)
