"""A process apart, with limits, for reading what people upload."""
