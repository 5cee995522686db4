"""How much one import may hold."""

# For the zip, and for what it expands to.
MAX_BYTES = 250 * 2**20
MAX_STORED_BYTES = 2 * MAX_BYTES
MAX_FILES = 25_000
MAX_LINEUPS = 1_000
MAX_FACTORS = 30
MAX_PIXELS = 50_000_000
MAX_TOTAL_PIXELS = 10_000_000_000
