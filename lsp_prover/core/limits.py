"""Input past these limits is refused at once. Each is well above real use."""

MAX_FILE_CHARACTERS = 4_000_000
MAX_NESTING = 200
MAX_HOLES = 5_000
