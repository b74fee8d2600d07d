"""Reads a mobile number as people write it, and never as another number.

`phonenumbers` knows which numbers exist, but its parser is too forgiving: it turns letters
into digits and drops a second number as an extension. So it is only given bare digits, and
its answer counts only if every one of them is accounted for.
"""

import re
import secrets
import unicodedata
from functools import cache, lru_cache

import phonenumbers
from phonenumbers import PhoneNumber, PhoneNumberFormat, PhoneNumberType

from portal.core.i18n import gettext
from portal.core.text import has_invisible
from portal.settings import current_settings

MAX_WRITTEN_LENGTH = 100
_MAX_DIGITS = 18  # the longest number, 15 digits, behind the longest exit code

ERASED_PREFIX, NONE_PREFIX = "erased-", "none-"
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")  # so that no search for digits finds one
_COUNTRY_CODES = set(map(str, phonenumbers.COUNTRY_CODE_TO_REGION_CODE))
_MOBILE = {PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE_OR_MOBILE}
_E164 = re.compile(r"\+[0-9]{8,15}")
_EXIT_CODE = re.compile(r"^(?:00|810)")
_LABEL = r"(?:tel|phone|mob|mobile|т|тел|телефон|моб|мобильный|сот|сотовый|p(?=:))\b[.:]*"
_WRAPPING = re.compile(rf"""^(?:{_LABEL}|[ ='"`«“„‘’<])+|[ '"`»”“’>.,;]+$""", re.I)
_SCIENTIFIC = re.compile(r"(\d)[.,]?(\d*)[eе]\+?(\d+)", re.I)
_SPREADSHEET_NUMBER = re.compile(r"(\+?[\d ]+)[.,]0+|(\d{1,3}(?:,\d{3})+)(?:\.0+)?")
_FRACTION = re.compile(r"\+?\d{8,}[.,]\d\d?")
_RUSSIAN_MOBILE = re.compile(r"\+7(9\d\d)(\d{3})(\d\d)(\d\d)")
_PLAIN = re.compile(r"\+?[0-9][0-9 ()-]*")
_PUNCTUATION = re.compile(r"[ ()-]+")
_PUNCTUATED_DIGITS = re.compile(r"[ (]*(\+?)([\d ()./-]+)")


class UnreadablePhone(ValueError):
    """Not a usable phone number. The message tells the person what to change."""


class NotAMobile(UnreadablePhone):
    pass


def read_phone(written: str) -> str:
    """The number in E.164."""
    settings = current_settings()
    phone = _at_a_glance(written, settings.phone_regions) or _read(written, settings.phone_regions)
    if settings.phone_regions_only and region_of(phone) not in settings.phone_regions:
        raise UnreadablePhone(gettext("The portal does not send SMS to this country"))
    return phone


def read_any_phone(written: str) -> str:
    """Reads a number to call, which may be a landline."""
    return _read(written, current_settings().phone_regions, mobile_only=False)


def _at_a_glance(written: str, regions: tuple[str, ...]) -> str | None:
    """What `_read` would give, for the usual ways to write a mobile. It spares the slow parser."""
    if len(written) <= MAX_WRITTEN_LENGTH and _PLAIN.fullmatch(written):
        start, pattern = _home_mobiles(regions)
        if match := pattern.fullmatch(_PUNCTUATION.sub("", written)):
            return start + match["national"]
    return written if _is_a_mobile_in_e164(written) else None


@cache
def _home_mobiles(regions: tuple[str, ...]) -> tuple[str, re.Pattern[str]]:
    """How the first region's numbers begin, and a pattern for its mobiles with no other reading."""
    home = phonenumbers.PhoneMetadata.metadata_for_region(regions[0])
    code, trunk = str(phonenumbers.country_code_for_region(regions[0])), _trunk_prefix(regions[0])
    mobile = home and home.mobile and home.mobile.national_number_pattern
    abroad = "|".join((_EXIT_CODE.pattern, *_codes_of(regions)))
    national = f"(?!{trunk or 0})(?:{mobile})"
    starts = rf"""
        \+{code}  # +7 912…
        | (?!{abroad}) (?:{trunk})?  # 8 912… or 912…, unless it could begin a foreign number
        | (?!(?:{trunk})?(?:{mobile})$) {code}  # 7 912…, unless the whole is a local mobile too
    """
    return f"+{code}", re.compile(f"(?:{starts})(?P<national>{national})", re.VERBOSE)


def _is_a_mobile_in_e164(text: str) -> bool:
    if not _E164.fullmatch(text) or not (code := _country_code(text)):
        return False
    national = text[1 + len(code) :]
    trunk = _trunk_prefix(phonenumbers.region_code_for_country_code(int(code)))
    if national.startswith(("0", trunk or "0")):  # it may not be part of the number
        return False
    return _is_mobile(PhoneNumber(int(code), int(national)))


def _read(written: str, regions: tuple[str, ...], *, mobile_only: bool = True) -> str:
    has_plus, groups = _digit_groups(written)
    digits, home = "".join(groups), regions[0]

    if has_plus and groups[0] == _trunk_prefix(home) and groups[0] not in _COUNTRY_CODES:
        # "+8 495 …" is a slip for "+7 495 …" or "8 495 …", not Vietnam's +84.
        raise UnreadablePhone(gettext("There is no country code +%(code)s", code=groups[0]))
    if has_plus:
        readings = [_international(digits)]
    else:
        readings = [_local(digits, home), _with_implied_plus(digits, regions)]
        if _EXIT_CODE.match(digits):
            readings.append(_international(_EXIT_CODE.sub("", digits)))

    numbers = {_e164(number): number for number in readings if number}
    if not numbers:
        raise UnreadablePhone(_why_no_number(digits, has_plus, home))
    mobiles = [phone for phone, number in numbers.items() if _is_mobile(number)]
    if not mobiles and not mobile_only:
        return next(iter(numbers))
    if not mobiles:
        raise NotAMobile(gettext("This is not a mobile number, so it cannot receive an SMS"))
    if len(mobiles) > 1:
        raise UnreadablePhone(
            gettext("This could be a number of two countries. Start with + and the country code")
        )
    return mobiles[0]


def erased_phone() -> str:
    """A placeholder for an erased phone. Each is new, as accounts' phones are unique."""
    return _placeholder(ERASED_PREFIX)


def no_phone() -> str:
    """What stands, likewise, in an account of a platform's that has no mobile."""
    return _placeholder(NONE_PREFIX)


def _placeholder(prefix: str) -> str:
    return prefix + secrets.token_hex(8).translate(_AS_LETTERS)


def is_a_number(phone: str) -> bool:
    """False for either placeholder."""
    return phone.startswith("+")


def is_erased(phone: str) -> bool:
    return phone.startswith(ERASED_PREFIX)


def has_none(phone: str) -> bool:
    return phone.startswith(NONE_PREFIX)


def published_phone(phone: str) -> str:
    """For a field that was released as a string: empty for an account with no phone."""
    return "" if has_none(phone) else phone


def format_phone(phone: str) -> str:
    if not is_a_number(phone):
        return gettext("(erased)") if is_erased(phone) else gettext("(no phone)")
    if mobile := _RUSSIAN_MOBILE.fullmatch(phone):  # as the library writes it, without its parser
        return "+7 {} {}-{}-{}".format(*mobile.groups())
    return _spaced(phone)


def unbroken_phone(phone: str) -> str:
    """For a page, where it stays on one line."""
    return format_phone(phone).replace(" ", "\N{NO-BREAK SPACE}")


@lru_cache(maxsize=256)  # a list shows each phone several times
def _spaced(phone: str) -> str:
    return phonenumbers.format_number(phonenumbers.parse(phone), PhoneNumberFormat.INTERNATIONAL)


def mask_phone(phone: str) -> str:
    if has_none(phone):
        return format_phone(phone)
    code = _country_code(phone)
    return f"+{code}***{phone[-4:]}" if code else "***"


def _country_code(phone: str) -> str | None:
    for length in (1, 2, 3):  # no country's code begins another's
        if (code := phone[1 : 1 + length]) in _COUNTRY_CODES:
            return code
    return None


def region_of(phone: str) -> str | None:
    return phonenumbers.region_code_for_number(phonenumbers.parse(phone))


def is_foreign(phone: str) -> bool:
    return region_of(phone) != current_settings().phone_regions[0]


def digits_of(text: str) -> str:
    """The text's digits in ASCII, whatever script they were typed in."""
    digits = re.sub(r"\D+", "", text)
    return digits if digits.isascii() else "".join(map(_plain, digits))


def international_start(digits: str) -> str:
    """How E.164 would begin for the first digits that someone dials: "8912" gives "+7912"."""
    home = current_settings().phone_regions[0]
    if _EXIT_CODE.match(digits) and (abroad := _EXIT_CODE.sub("", digits)):
        return f"+{abroad}"
    local = digits.removeprefix(_trunk_prefix(home))
    return f"+{phonenumbers.country_code_for_region(home)}{local}"


def example_phone() -> str:
    home = current_settings().phone_regions[0]
    example = phonenumbers.example_number_for_type(home, PhoneNumberType.MOBILE)
    is_unusual = home == "RU"  # the library's Russian example starts with a rare 301
    return unbroken_phone("+79123456789" if is_unusual or example is None else _e164(example))


def _digit_groups(written: str) -> tuple[bool, list[str]]:
    """Whether the text starts with a plus, and its runs of digits."""
    if len(written) > MAX_WRITTEN_LENGTH:
        raise UnreadablePhone(gettext("This is too long for a phone number"))
    text = _undo_spreadsheet(_WRAPPING.sub("", "".join(map(_plain, written)).strip()))
    if not text:
        raise UnreadablePhone(gettext("Enter a phone number"))
    if any(map(str.isalpha, text)):
        raise UnreadablePhone(gettext("Leave only the number, without letters or an extension"))
    if re.search(r"\d.*[,;\n+].*\d", text, re.S):
        raise UnreadablePhone(gettext("Enter one number only"))
    match = _PUNCTUATED_DIGITS.fullmatch(text)
    if not match or not (groups := re.findall(r"\d+", match[2])):
        raise UnreadablePhone(gettext("Use only digits, spaces, brackets, dashes and one +"))
    return bool(match[1]), groups


@lru_cache(maxsize=1024)
def _plain(char: str) -> str:
    """The ASCII form of a digit, dash, space or bracket. Invisible marks vanish."""
    if has_invisible(char):
        return ""
    category = unicodedata.category(char)
    if category == "Nd":
        return str(unicodedata.decimal(char))
    if category == "Pd" or char == "\u2212":
        return "-"
    if char.isspace():
        return "\n" if char in "\r\n" else " "
    return {"＋": "+", "（": "(", "）": ")"}.get(char, char)


def _undo_spreadsheet(text: str) -> str:
    """Recovers a phone that a spreadsheet took for a quantity, and refuses a rounded one."""
    if match := _SCIENTIFIC.fullmatch(text):
        if len(match[2]) == int(match[3]):
            return match[1] + match[2]
    elif match := _SPREADSHEET_NUMBER.fullmatch(text):
        return (match[1] or match[2]).replace(",", "")
    elif not _FRACTION.fullmatch(text):
        return text
    raise UnreadablePhone(
        gettext(
            "A spreadsheet has turned this number into a rounded quantity. "
            "Type it again, or upload the workbook itself"
        )
    )


def _international(digits: str) -> PhoneNumber | None:
    number = _valid(f"+{digits}", None)
    if number is None:
        return None
    # People keep the trunk prefix after the country code: "+90 (0) 532 …".
    trunk = _trunk_prefix(phonenumbers.region_code_for_country_code(number.country_code or 0))
    national = digits.removeprefix(str(number.country_code))
    return number if _is_written_as(national, number, trunk) else None


def _local(digits: str, home: str) -> PhoneNumber | None:
    code, trunk = phonenumbers.country_code_for_region(home), _trunk_prefix(home)
    number = _valid(digits, home)
    if number is None or number.country_code != code:
        return None
    return number if _is_written_as(digits, number, trunk) else None


def _with_implied_plus(digits: str, regions: tuple[str, ...]) -> PhoneNumber | None:
    number = _valid(f"+{digits}", None) if digits.startswith(_codes_of(regions)) else None
    return number if number and _e164(number) == f"+{digits}" else None


def _valid(text: str, region: str | None) -> PhoneNumber | None:
    try:
        number = phonenumbers.parse(text, region)
    except phonenumbers.NumberParseException:
        return None
    return number if phonenumbers.is_valid_number(number) else None


def _is_written_as(digits: str, number: PhoneNumber, trunk: str) -> bool:
    national = phonenumbers.national_significant_number(number)
    return digits in {national, trunk + national, f"{trunk}0{national}"}  # Belarus dials "8 0"


def _is_mobile(number: PhoneNumber) -> bool:
    satellite = number.country_code in phonenumbers.COUNTRY_CODES_FOR_NON_GEO_REGIONS
    return phonenumbers.number_type(number) in _MOBILE and not satellite


@cache
def _codes_of(regions: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(str(phonenumbers.country_code_for_region(region)) for region in regions)


@cache
def _trunk_prefix(region: str) -> str:
    return phonenumbers.ndd_prefix_for_region(region, True) or ""


def _e164(number: PhoneNumber) -> str:
    return phonenumbers.format_number(number, PhoneNumberFormat.E164)


def _why_no_number(digits: str, has_plus: bool, home: str) -> str:
    if len(digits) > _MAX_DIGITS:
        return gettext("Enter one number only")
    try:
        number = phonenumbers.parse("+" * has_plus + digits, home)
        length = phonenumbers.is_possible_number_for_type_with_reason(
            number, PhoneNumberType.MOBILE
        )
    except phonenumbers.NumberParseException:
        length = None
    if len(digits) < 7 or length == phonenumbers.ValidationResult.TOO_SHORT:
        return gettext(
            "Some digits are missing. Write it like %(example)s", example=example_phone()
        )
    if has_plus and length == phonenumbers.ValidationResult.TOO_LONG:
        return gettext("There are too many digits")
    return gettext(
        "There is no such number. Check the digits, and start a foreign number "
        "with + and its country code"
    )
