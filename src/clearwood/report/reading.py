"""How the file was read, told without quoting any of its cells."""

import re

from clearwood.data.schema import Kind
from clearwood.estimators.base import model_of
from clearwood.table import FileReading, Table
from clearwood.table.typed import kind_of
from clearwood.workflow.experiment import Experiment
from clearwood.workflow.findings import Data
from clearwood.workflow.text_columns import with_columns

# These remarks quote only names, units and the spellings of a missing value.
QUOTES_NO_CELL = re.compile(
    r'Read the sheet |Read the decimals of |Numbered the columns |Took "|Kept "NA" '
    r"|Not read as numbers: they mix |Read .* as missing\.$"
)
# The last pattern hides whatever the others leave in quotes.
REWORDINGS = {
    r' \(".*"\)': "",
    r', reading ".*': ".",
    r'^Read codes such as ".*"': "Read codes with leading zeros",
    r'^Read numbers such as ".*"': "Read numbers in brackets or with a trailing minus",
    r'^Read the point of ".*"': "Read the point",
    r'^Read ".*': "Read numbers with the decimal mark that was given.",
    r'because of ".*': "because of some cells, which `clearwood inspect` lists.",
    r'".*"': "some cells",
}


def without_cells(remark: str) -> str:
    if not QUOTES_NO_CELL.match(remark):
        for pattern, words in REWORDINGS.items():
            remark = re.sub(pattern, words, remark, flags=re.DOTALL)
    return remark


def columns_read(experiment: Experiment, table: Table) -> list[Data]:
    problem, schema = experiment.problem, model_of(experiment.forest).schema
    frame = with_columns(table.frame, problem.parsed)
    kinds: Data = {name: kind_of(column) for name, column in problem.parsed.items()}
    kinds |= zip(problem.X, (Kind(kind).name.lower() for kind in schema.kinds), strict=True)
    missing = frame.isna().sum()
    return [
        {
            "column": column.name,
            "kind": kinds.get(column.name, column.kind),
            "missing": missing[column.name],
            "distinct": None if column.kind == "other" else frame[column.name].nunique(),
            "left_out": problem.left_out.get(column.name),
            "remarks": list(dict.fromkeys(map(without_cells, column.remarks))),
        }
        for column in table.reading.columns
    ]


def file_read(reading: FileReading) -> Data:
    settings = ("format", "sheet", "encoding", "separator", "header_line")
    remarks = [without_cells(remark) for remark in reading.remarks]
    return {name: getattr(reading, name) for name in settings} | {"remarks": remarks}
