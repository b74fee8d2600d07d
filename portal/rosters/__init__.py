"""Lists of people as files: reading what managers saved, and writing what they export."""
