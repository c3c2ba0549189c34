"""A sheet of an Excel or ODS workbook to a grid of cells."""

import io
import re
import zipfile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from clearwood.table.grid import Grid
from clearwood.table.limits import check_bytes, check_shape
from clearwood.table.options import how_to_set
from clearwood.table.remarks import quoted

ZIP_SIGNATURE = b"PK\x03\x04"
OLD_EXCEL_SIGNATURE = b"\xd0\xcf\x11\xe0"
# Spreadsheets keep 15 significant digits, so whole numbers below this are exact.
LARGEST_WHOLE_NUMBER = 1e15


def read_sheet(content: bytes, sheet: str | int | None, remarks: list[str]) -> tuple[Grid, str]:
    """Return the cells and the name of a sheet, by default the first visible one with a table."""
    try:
        if content.startswith(ZIP_SIGNATURE):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                check_bytes(sum(member.file_size for member in archive.infolist()))
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            chosen = _choose_sheet(workbook, sheet)
            others = [name for name in workbook.sheet_names if name != chosen.name]
    except (CalamineError, zipfile.BadZipFile) as error:
        if "limit exceeded" in str(error):
            raise ValueError(
                f"Its sheet is too large ({error}). Delete stray cells far from the table, or "
                "save it as CSV."
            ) from error
        raise ValueError(
            f"It does not open as an Excel or ODS workbook ({error}). "
            "Unpack it if it is an archive, or copy the table to a new workbook with no password."
        ) from error
    if sheet is None and others:
        remarks.append(
            f'Read the sheet "{chosen.name}", not {quoted(others)}. '
            f"To choose, use {how_to_set('sheet', 'NAME')}."
        )
    check_shape(chosen.height, chosen.width)
    rows = [[_as_text(cell) for cell in row] for row in chosen.to_python()]
    first = 1 + (chosen.start[0] if chosen.start else 0)
    return Grid.from_rows(rows, range(first, first + len(rows))), chosen.name


def _choose_sheet(workbook: CalamineWorkbook, sheet: str | int | None) -> CalamineSheet:
    def load(name: str) -> CalamineSheet:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)

    if sheet is None:
        visible = (
            s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible
        )
        narrow = []
        for found in map(load, visible):
            # A cover sheet holds a few lines of text, and so one row or one column.
            if min(found.height, found.width) > 1:
                return found
            if found.end:
                narrow.append(found)
        if narrow:
            return max(narrow, key=lambda found: found.height)
        raise ValueError("Its visible sheets are all empty. Check that the export finished.")
    names = workbook.sheet_names
    by_position = {str(position): name for position, name in enumerate(names, 1)}
    by_name = {name.strip().casefold(): name for name in names}
    name = (by_position | by_name).get(str(sheet).strip().casefold())
    if name is None:
        raise ValueError(
            f'It has no sheet "{sheet}". Choose from {quoted(names)}, or give a position from 1.'
        )
    return load(name)


def _as_text(cell: object) -> str:
    """Write a typed cell so that it reads back as the same value."""
    if not isinstance(cell, float):
        return str(cell)
    if cell.is_integer() and abs(cell) < LARGEST_WHOLE_NUMBER:
        return str(int(cell))
    # A fourth decimal keeps 1.234 from being taken for a thousand and more.
    return re.sub(r"^(-?[1-9]\d{0,2}\.\d{3})$", r"\g<1>0", repr(cell))
