"""An uploaded picture, encoded anew as a logo."""

import struct
from contextlib import suppress
from io import BytesIO

from PIL import Image, ImageOps

from portal.companies.logos import MAX_FILE_MEGABYTES, MAX_MEGAPIXELS, MAX_STORED_BYTES
from portal.core.errors import InvalidInput
from portal.core.i18n import N_, gettext

_FORMATS = ("PNG", "JPEG", "WEBP")
_BOXES = [(384, 144), (256, 96), (128, 48)]  # the first is three times the size on the page
_TOO_MANY_PIXELS = N_("The picture has over %(limit)d megapixels. Save a smaller copy")


def as_logo(file: bytes) -> bytes:
    """A small, upright WebP with no metadata. It is slow, so call it outside a transaction."""
    if len(file) > MAX_FILE_MEGABYTES * 2**20:
        raise _refusal(N_("The file is over %(limit)d MB. Save a smaller copy"), MAX_FILE_MEGABYTES)
    try:
        picture = _upright(file)
    except Image.DecompressionBombError:
        raise _refusal(_TOO_MANY_PIXELS, MAX_MEGAPIXELS) from None
    except (OSError, ValueError, SyntaxError):  # the last is Pillow's word for a damaged PNG
        unreadable = gettext("Choose a whole PNG, JPEG or WebP picture. SVG and HEIC are not read")
        raise InvalidInput.at("logo", unreadable) from None
    return next(each for box in _BOXES if len(each := _webp(picture, box)) <= MAX_STORED_BYTES)


def _upright(file: bytes) -> Image.Image:
    picture: Image.Image = Image.open(BytesIO(file), formats=_FORMATS)
    if picture.width * picture.height > MAX_MEGAPIXELS * 10**6:  # nothing is decoded yet
        raise _refusal(_TOO_MANY_PIXELS, MAX_MEGAPIXELS)
    longest = max(_BOXES[0])
    picture.draft(None, (longest, longest))
    if picture.mode == "I;16":  # `convert` would clip such greys to white
        picture = picture.point(lambda grey: grey / 257)
    picture = picture.convert("RGBA")
    picture.thumbnail((longest, longest))
    with suppress(struct.error, SyntaxError, ValueError, TypeError):  # damaged tags, whole picture
        ImageOps.exif_transpose(picture, in_place=True)
    return picture


def _webp(picture: Image.Image, box: tuple[int, int]) -> bytes:
    small, file = picture.copy(), BytesIO()
    small.thumbnail(box)
    small.info.clear()
    small.save(file, "WEBP", quality=85)
    return file.getvalue()


def _refusal(message: str, limit: int) -> InvalidInput:
    return InvalidInput.at("logo", gettext(message, limit=limit))
