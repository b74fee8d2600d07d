"""A program of its own: prints one picture as a logo, within a list reader's resources."""

import struct
import sys
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageChops, ImageFilter, ImageOps

from portal.companies.profile import logo_limits as limits
from portal.core.sandbox.limits import Failure, Unreadable, limit_resources

_FORMATS = ("PNG", "JPEG", "WEBP")
_BOXES = [(384, 144), (256, 96), (128, 48)]  # the first is three times the size on the page
_LONGEST = max(_BOXES[0])
_NEARLY_WHITE, _NEARLY_BLACK = 215, 80  # of 255
_MUCH = 0.2  # of an outline
_DARK_GROUND, _MIDDLE_GROUND = "#1f2430", "#7b8190"


def main(path: Path) -> int:
    limit_resources()
    try:
        sys.stdout.buffer.write(encode(path.read_bytes()))
    except MemoryError:
        return Failure.TOO_LARGE
    except Image.DecompressionBombError:
        return Failure.TOO_MANY_PIXELS
    except Unreadable as unreadable:
        return unreadable.failure
    except (OSError, ValueError, SyntaxError):  # the last is Pillow's word for a damaged PNG
        return Failure.DAMAGED
    return 0


def encode(file: bytes) -> bytes:
    picture = _small(_opened(file))
    with suppress(struct.error, SyntaxError, ValueError, TypeError):  # damaged tags, whole picture
        ImageOps.exif_transpose(picture, in_place=True)
    picture = _visible_on_white(picture)
    encoded = (_webp(picture, box) for box in _BOXES)
    return next(each for each in encoded if len(each) <= limits.MAX_STORED_BYTES)


def _opened(file: bytes) -> Image.Image:
    """Opens the picture and checks its size by the header, before anything is decoded."""
    picture = Image.open(BytesIO(file), formats=_FORMATS)
    if max(picture.size) > limits.MAX_SIDE:
        raise Unreadable(Failure.SIDE_TOO_LONG)
    most = limits.MAX_WEBP_MEGAPIXELS if picture.format == "WEBP" else limits.MAX_MEGAPIXELS
    if picture.width * picture.height > most * 10**6:
        raise Unreadable(Failure.TOO_MANY_PIXELS)
    return picture


def _small(picture: Image.Image) -> Image.Image:
    """Scales it down. Each step frees the copy before it: three of the largest would not fit."""
    picture.draft(None, (_LONGEST, _LONGEST))
    if picture.mode == "I;16":  # `convert` would clip such greys to white
        picture = picture.point(lambda grey: grey / 257)
    for mode in ("RGBA", "RGBa"):  # `thumbnail` would make the second itself, and keep the first
        converted = picture.convert(mode)
        picture.close()
        picture = converted
    picture.thumbnail((_LONGEST, _LONGEST))
    return picture.convert("RGBA")


def _visible_on_white(picture: Image.Image) -> Image.Image:
    """Puts a ground behind a logo whose outline is much white, since pages show logos on white."""
    solid = picture.getchannel("A").point(lambda alpha: 255 * (alpha > 64))
    outline = ImageChops.subtract(solid, solid.filter(ImageFilter.MinFilter(5)))
    greys = picture.convert("L").histogram(outline)
    if sum(greys[_NEARLY_WHITE:]) <= _MUCH * sum(greys):
        return picture
    has_dark_parts = sum(greys[:_NEARLY_BLACK]) > _MUCH * sum(greys)
    padded = ImageOps.expand(picture, min(picture.size) // 8, (0, 0, 0, 0))
    ground = Image.new("RGBA", padded.size, _MIDDLE_GROUND if has_dark_parts else _DARK_GROUND)
    return Image.alpha_composite(ground, padded)


def _webp(picture: Image.Image, box: tuple[int, int]) -> bytes:
    small, file = picture.copy(), BytesIO()
    small.thumbnail(box)
    small.info.clear()
    small.save(file, "WEBP", quality=85)
    return file.getvalue()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
