"""How large a logo may be, as uploaded and as stored."""

MAX_FILE_MEGABYTES = 5
MAX_MEGAPIXELS = 25
MAX_WEBP_MEGAPIXELS = 13  # its decoder keeps four copies, which must fit a reader's memory
MAX_SIDE = 10_000  # scaling costs memory by the length of a side, whatever the area
MAX_STORED_BYTES = 15_000
