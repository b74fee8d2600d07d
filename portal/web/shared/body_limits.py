"""How large a request may be."""

from portal.lists.parsing.lines import MAX_FILE_BYTES

MAX_BODY_BYTES = 1024 * 1024
MAX_UPLOAD_BYTES = MAX_FILE_BYTES + 64 * 1024  # with room for the rest of the form
