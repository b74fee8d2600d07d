"""An uploaded picture, encoded anew as a logo. The web process never decodes it."""

from uuid import UUID

from portal.companies.profile import logo_limits as limits
from portal.core.errors import InvalidInput, Unavailable
from portal.core.i18n import N_, gettext
from portal.core.sandbox.limits import Failure, Unreadable
from portal.core.sandbox.running import ReadersBusy, read_apart


class NoReaderForLogo(Unavailable):
    message = N_("The portal is busy reading other files. Send the logo again in a moment")


def as_logo(file: bytes, company_id: UUID) -> bytes:
    """A small, upright WebP with no metadata. It is slow, so call it outside a transaction."""
    if len(file) > limits.MAX_FILE_MEGABYTES * 2**20:
        raise InvalidInput.at("logo", too_large())
    try:
        return read_apart("portal.companies.profile.logo_encoder", file, "", company_id)
    except Unreadable as unreadable:
        raise InvalidInput.at("logo", _explain(unreadable.failure)) from None
    except ReadersBusy:
        raise NoReaderForLogo from None


def too_large() -> str:
    words = N_("The file is over %(limit)d MB. Save a smaller copy")
    return gettext(words, limit=limits.MAX_FILE_MEGABYTES)


def _explain(failure: Failure) -> str:
    match failure:
        case Failure.SIDE_TOO_LONG:
            return gettext(
                "A side of the picture is over %(limit)d pixels. Save a smaller copy",
                limit=limits.MAX_SIDE,
            )
        case Failure.TOO_MANY_PIXELS:
            return gettext(
                "The picture has over %(limit)d megapixels, or %(webp)d as WebP. "
                "Save a smaller copy",
                limit=limits.MAX_MEGAPIXELS,
                webp=limits.MAX_WEBP_MEGAPIXELS,
            )
        case Failure.TOO_LARGE:
            return gettext("The picture is too complex to read. Save a smaller copy")
        case _:
            return gettext("Choose a whole PNG, JPEG or WebP picture. SVG and HEIC are not read")
