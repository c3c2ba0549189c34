"""How large a table may be."""

# A table that is read whole is held in memory, and Arrow addresses text with 32 bits.
MAX_BYTES = 2_000_000_000
MAX_CELLS = 500_000_000
MAX_COLUMNS = 100_000


def check_bytes(size: int) -> None:
    """Refuse a file that is too large once unpacked."""
    if size > MAX_BYTES:
        raise ValueError(
            f"It holds more than the limit of {MAX_BYTES:,} bytes, counted unpacked. "
            "Split it, or take a sample of its rows."
        )


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table that has too many columns or cells."""
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise ValueError(
            f"Its rows by columns are at least {rows:,} by {columns:,}; the limits are "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Keep only those that you need."
        )
