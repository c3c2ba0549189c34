import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import clearwood as cw

X = pd.DataFrame({"x": [0.0, 1, 2, 3], "town": list("abab")})


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_the_top_rows_of_parquet_with_text_as_views(run, output):
    views = pa.array(X["town"].tolist(), pa.string_view())
    nested = pa.array([[town] for town in X["town"]], pa.list_(pa.string_view()))
    columns = {"x": X["x"], "town": views} | ({"tags": nested} if "parquet" in output else {})
    try:
        pyarrow.parquet.write_table(pa.table(columns), "in.parquet")
    except pa.ArrowNotImplementedError:
        pytest.skip("this pyarrow cannot write views")
    cw.save(cw.DecisionTreeRegressor().fit(X, [1, 4, 2, 3]), "m")
    assert run(f"predict m in.parquet --top 3 --output {output}").status == 0
    found = (pd.read_csv if "csv" in output else pd.read_parquet)(output)
    assert (found["town"].tolist(), found["prediction"].tolist()) == (list("bba"), [4, 3, 2])


def test_classes_beyond_int64_are_written_whole(run):
    y = np.array([2**70, 2**70 + 1] * 2, object)
    cw.save(cw.DecisionTreeClassifier().fit(X, y), "m")
    X.to_csv("in.csv", index=False)
    lines = run("predict m in.csv").out.splitlines()
    assert [int(line.split(",")[2]) for line in lines[1:]] == y.tolist()
