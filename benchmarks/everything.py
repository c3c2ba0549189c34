"""Every public function and command, warm, on a small and a large table in each container.

There is no peer: a figure that stands out from its row or its column shows where to look.
`--only` picks among the calls, and the sizes `small` and `large`.
"""

import io
import tempfile
import warnings
from argparse import Namespace
from collections.abc import Callable
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cached_property, partial
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import pyarrow as pa
from cluster import cluster_of
from interfaces import containers, shop
from measuring import seconds
from tables import print_header, print_row

import clearwood as cw
from clearwood.cli import main

SIZES = {"small": 300, "large": 20_000}
TREES, DEPTH, EXPLAINED_ROWS = 30, 4, 100
CONTAINERS = {
    "array": "array",
    "pandas": "pandas, text",
    "polars": "polars, text",
    "Arrow": "Arrow, text",
}
# A call that is given only a model or a result can tell only numbers from categories.
TWO = ("array", "pandas")


class Case:
    """A table in one container. What calls need is made at first use, in their untimed run."""

    def __init__(self, n_rows: int, container: str, settings: Namespace) -> None:
        self.frame, self.y, _ = shop(n_rows)
        self.X = containers(self.frame)[CONTAINERS[container]]
        self.numbers = self.frame["x0"].to_numpy() + self.y
        self.container, self.settings = container, settings
        self.name = f"{container}-{n_rows}"

    def new(self, kind: str, **parameters: Any) -> Any:
        if not kind.startswith("DecisionTree"):
            parameters["n_estimators"] = self.settings.trees or TREES
        return getattr(cw, kind)(n_jobs=self.settings.threads, random_state=0, **parameters)

    def fit(self, kind: str, **parameters: Any) -> Any:
        y = self.y if "Classifier" in kind else self.numbers
        return self.new(kind, **parameters).fit(self.X, y)

    @cached_property
    def tree(self) -> Any:
        return self.fit("DecisionTreeClassifier", max_depth=DEPTH)

    @cached_property
    def pruned(self) -> Any:
        return self.fit("DecisionTreeClassifierCV")

    @cached_property
    def forest(self) -> Any:
        return self.fit("RandomForestClassifier")

    @cached_property
    def quantiles(self) -> Any:
        return self.fit("QuantileForestRegressor")

    @cached_property
    def converted(self) -> Any:
        return cw.to_sklearn(self.forest)

    @cached_property
    def table(self) -> Any:
        """X with its target."""
        if self.container == "polars":
            return self.X.with_columns(target=self.y)
        if self.container == "Arrow":
            return self.X.append_column("target", pa.array(self.y))
        return self.X.assign(target=self.y)

    @cached_property
    def csv(self) -> str:
        self.table.to_csv(path := f"{self.name}.csv", index=False)
        return path

    @cached_property
    def forest_file(self) -> str:
        cw.save(self.forest, path := f"{self.name}-forest.clearwood")
        return path

    @cached_property
    def tree_file(self) -> str:
        cw.save(self.tree, path := f"{self.name}-tree.clearwood")
        return path

    @cached_property
    def results(self) -> dict[str, Any]:
        """What the plots draw, by the name of the call that gives it."""
        return {name: CALLS[name].job(self) for name in PLOTTED.values()}


class Call(NamedTuple):
    job: Callable[[Case], Any]
    containers: tuple[str, ...] = tuple(CONTAINERS)


def picture(plot: Callable[[Case], Any]) -> Call:
    """Time the rendering too, since matplotlib puts most work off until then."""

    def job(case: Case) -> None:
        plot(case)
        plt.gcf().canvas.draw()
        plt.close("all")

    return Call(job, TWO)


def command(line: str) -> Call:
    """Run a command in this process. It reads its file as a pandas frame."""

    def job(case: Case) -> None:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as remarks:
            try:
                main(line.format(case=case).split())
            except SystemExit as ending:
                if ending.code:
                    raise RuntimeError(remarks.getvalue()) from None

    return Call(job, ("pandas",))


def plot_result(name: str, case: Case) -> None:
    getattr(cw, name)(case.results[PLOTTED[name]])


ESTIMATORS = [name for name in cw.__all__ if name[0].isupper()]
PLOTTED = {
    "plot_importance": "oob_importance",
    "plot_dependence": "partial_dependence",
    "plot_contributions": "shap_values",
    "plot_depth_curve": "depth_curve",
    "plot_oob_curve": "oob_curve",
}
CALLS = {
    **{kind: Call(partial(Case.fit, kind=kind)) for kind in ESTIMATORS},
    "predict": Call(lambda c: c.forest.predict(c.X)),
    "predict_proba": Call(lambda c: c.forest.predict_proba(c.X)),
    "apply": Call(lambda c: c.forest.apply(c.X)),
    "decision_path": Call(lambda c: c.forest.decision_path(c.X)),
    "predict_quantiles": Call(lambda c: c.quantiles.predict_quantiles(c.X, [0.1, 0.5, 0.9])),
    "predict_interval": Call(lambda c: c.quantiles.predict_interval(c.X)),
    "export_text": Call(lambda c: cw.export_text(c.tree), TWO),
    "export_graphviz": Call(lambda c: cw.export_graphviz(c.tree), TWO),
    "extract_rules": Call(lambda c: str(cw.extract_rules(c.tree)), TWO),
    "split_table": Call(lambda c: cw.split_table(c.tree, c.X, c.y)),
    "surrogate_importance": Call(lambda c: cw.surrogate_importance(c.tree, c.X, c.y)),
    "depth_curve": Call(lambda c: cw.depth_curve(c.new("DecisionTreeClassifier"), c.X, c.y)),
    "stability": Call(lambda c: cw.stability(c.tree, c.X, c.y)),
    "why": Call(lambda c: str(cw.why(c.forest, c.X[:1]))),
    "shap_values": Call(lambda c: cw.shap_values(c.forest, c.X[:EXPLAINED_ROWS])),
    "permutation_importance": Call(lambda c: cw.permutation_importance(c.forest, c.X, c.y)),
    "oob_importance": Call(lambda c: cw.oob_importance(c.forest, c.X, c.y)),
    "oob_curve": Call(lambda c: cw.oob_curve(c.forest, c.X, c.y)),
    "partial_dependence": Call(lambda c: cw.partial_dependence(c.forest, c.X, [0])),
    "out_of_range": Call(lambda c: cw.out_of_range(c.forest, c.X)),
    "plot_tree": picture(lambda c: cw.plot_tree(c.tree)),
    "plot_pruning": picture(lambda c: cw.plot_pruning(c.pruned)),
    **{name: picture(partial(plot_result, name)) for name in PLOTTED},
    "read_table": Call(lambda c: cw.read_table(c.csv), ("pandas",)),
    "build_report": Call(
        lambda c: cw.build_report(c.table, "target"), ("pandas", "polars", "Arrow")
    ),
    "save": Call(lambda c: cw.save(c.forest, "saved.clearwood"), TWO),
    "load": Call(lambda c: cw.load(c.forest_file), TWO),
    "to_sklearn": Call(lambda c: cw.to_sklearn(c.forest), ("array",)),
    "from_sklearn": Call(lambda c: cw.from_sklearn(c.converted), ("array",)),
    "to_onnx": Call(lambda c: cw.to_onnx(c.forest), TWO),
    "to_sql": Call(lambda c: cw.to_sql(c.forest), TWO),
    "dask.fit": Call(lambda c: cw.dask.fit(c.new("RandomForestClassifier"), c.X, c.y)),
    "dask.predict": Call(lambda c: cw.dask.predict(c.forest, c.X).compute(), TWO),
    "clearwood report": command("report {case.csv} --target target --output report.html"),
    "clearwood inspect": command("inspect {case.csv}"),
    "clearwood fit": command("fit {case.csv} --target target --output fitted.clearwood"),
    "clearwood predict": command("predict {case.forest_file} {case.csv} --output scored.csv"),
    "clearwood rules": command("rules {case.tree_file}"),
    "clearwood export": command("export {case.forest_file} --to sql --output forest.sql"),
}


def milliseconds(call: Call, case: Case) -> str:
    if case.container not in call.containers:
        return ""
    job = partial(call.job, case)
    job()
    elapsed = 1e3 * seconds(job)
    return f"{elapsed:,.1f}" if elapsed < 10 else f"{elapsed:,.0f}"


def run(settings: Namespace) -> None:
    """An estimator's row is its fit. The cluster is one process of one thread."""
    only = settings.only or ()
    sizes = [n_rows for name, n_rows in SIZES.items() if name in only] or SIZES.values()
    names = [name for name in CALLS if name in only] or CALLS
    cases = [Case(n_rows, container, settings) for n_rows in sizes for container in CONTAINERS]
    print_header(
        f"Milliseconds on {settings.threads} threads: {settings.trees or TREES} trees, "
        f"a tree of depth {DEPTH} to explain, SHAP values of {EXPLAINED_ROWS} rows",
        "call",
        *(f"{len(case.y):,}: {case.container}" for case in cases),
    )
    plt.switch_backend("Agg")
    with (
        cluster_of(1),
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        warnings.catch_warnings(action="ignore"),
    ):
        for name in names:
            print_row(name, *(milliseconds(CALLS[name], case) for case in cases))
    if untimed := set(cw.__all__) - set(CALLS):
        print(f"\nThis suite lacks {', '.join(sorted(untimed))}.")
