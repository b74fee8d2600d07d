"""A file's bytes as text. A wrong guess shows in the names: see `damaged_names`."""

import re

from portal.lists.parsing import errors

# Not KOI8-R: lists in capitals in Windows-1251, which are far commoner, would be taken for it.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1251", "cp866", "cp1252"]
# ASCII outside the words that have other letters. It reads the same in each encoding, yet English
# titles and emails would outvote one Russian name.
_PLAIN = re.compile(rb"(?<![A-Za-z\x80-\xff])[\t\n\r -~]{3,}(?![A-Za-z\x80-\xff])")


def decoded(data: bytes) -> str:
    import chardet  # only a process that reads a list pays its memory

    telling = _PLAIN.sub(lambda run: b" " * len(run[0]), data)  # UTF-16 stays in step
    found = chardet.detect(telling, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    if (encoding := found["encoding"]) is None:
        raise errors.not_a_list()
    return data.decode(encoding, errors="replace")
