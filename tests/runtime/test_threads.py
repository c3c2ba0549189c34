import os
import signal
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest

from clearwood import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    DecisionTreeRegressorCV,
    RandomForestClassifier,
    RandomForestRegressor,
    shap_values,
)
from clearwood.runtime.cache import announce_compiling
from clearwood.runtime.threads import run_tasks, thread_count


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(12_000, 5)), columns=list("abcde"))
    y = X["a"] * X["b"] + random.normal(size=len(X))
    labels = np.char.add("k", random.integers(0, 70, len(X)).astype(str))
    return X.assign(c=X["c"].round(1), d=X["d"].mask(X["d"] > 1), e=labels), y


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(7, oob_score=True),
        RandomForestRegressor(7, oob_score=True),
        DecisionTreeClassifier(),
        DecisionTreeRegressor(),
        DecisionTreeRegressor(max_features=2),
        DecisionTreeRegressorCV(cv=3, max_depth=6),
    ],
    ids=repr,
)
def test_any_number_of_threads_gives_the_same_bytes(data, model):
    X, y = data
    y = y > 0 if hasattr(model, "predict_proba") else y

    def digest(threads):
        model.set_params(random_state=0, n_jobs=threads).fit(X, y)
        answers = getattr(model, "predict_proba", model.predict)(X)
        return joblib.hash((answers, model.feature_importances_, model.set_params(n_jobs=1)))

    assert digest(1) == digest(2) == digest(5)


def test_results_are_collected_in_order():
    outcomes = []
    run_tasks(lambda number, worker: number, 200, 5, outcomes.append)
    assert outcomes == list(range(200))


def test_an_error_in_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_tasks(lambda number, worker: 1 / (number - 150), 200, 5)


def test_by_default_all_usable_cores_work(monkeypatch):
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    assert thread_count(None) == thread_count(-1) == joblib.cpu_count()


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblib_workers_share_the_cores_out(backend, monkeypatch):
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    workers = joblib.Parallel(2, backend=backend)
    shares = workers(joblib.delayed(thread_count)(None) for _ in range(2))
    assert 1 <= min(shares) <= max(shares) <= max(1, joblib.cpu_count() // 2)


# Alternating classes make a tree shed one row a level, which would take hours.
ENDLESS_FIT = """
import signal, sys, threading, time
import numpy as np
import clearwood

def announce_growing():
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline and not any(
        frame.f_code.co_name == "grow_all"
        for thread, frame in sys._current_frames().items()
        if thread != threading.main_thread().ident
    ):
        time.sleep(0.05)
    print("growing" if time.monotonic() < deadline else "never seen growing", flush=True)

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=announce_growing, daemon=True).start()
rows = np.arange(1_000_000)
clearwood.{model}.fit(rows[:, None], rows % 2)
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
@pytest.mark.parametrize(
    "model", ["DecisionTreeRegressor(n_jobs=1)", "RandomForestRegressor(bootstrap=False, n_jobs=2)"]
)
def test_ctrl_c_ends_a_long_fit(model):
    program = ENDLESS_FIT.format(model=model)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        try:
            assert process.stdout.readline() == "growing\n"
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=120)
        finally:
            process.kill()
    assert errors.splitlines()[-1] == "KeyboardInterrupt"


@pytest.mark.parametrize(
    "model", [DecisionTreeRegressor, DecisionTreeRegressorCV, RandomForestRegressor]
)
def test_progress_is_shown_on_standard_error_and_only_if_asked(model, capsys):
    X, y = np.arange(20)[:, None], np.arange(20)
    model(verbose=1).fit(X, y)
    out, err = capsys.readouterr()
    assert out == ""
    assert "100%" in err
    model().fit(X, y)
    assert capsys.readouterr() == ("", "")


# The handler raises wherever Python code next runs, as Ctrl-C's does.
MANY_INTERRUPTS = """
import signal
import numpy as np
import clearwood as cw

X = np.random.default_rng(0).normal(size=(60, 3))
def work():
    tree = cw.DecisionTreeClassifier(max_depth=2, lookahead=True, n_jobs=1)
    cw.export_text(tree.fit(X, X[:, 0] * X[:, 1] > 0))
work()
signal.signal(signal.SIGALRM, signal.default_int_handler)
for number in range(1500):
    try:
        signal.setitimer(signal.ITIMER_REAL, 1e-4 + number * 3e-6)
        for _ in range(50):
            work()
        signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:
        pass
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows has no interval timer")
def test_an_interrupt_at_any_moment_is_only_an_exception():
    run = subprocess.run([sys.executable, "-c", MANY_INTERRUPTS], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


AFTER_THE_MAIN_THREAD = """
import threading
import numpy as np
from clearwood import RandomForestRegressor

X = np.random.default_rng(0).random((30_000, 2))
forest = RandomForestRegressor(4, n_jobs=2, random_state=0)
expected = forest.fit(X, X[:, 0]).predict(X)

def later():
    threading.main_thread().join()
    print((forest.fit(X, X[:, 0]).predict(X) == expected).all())

threading.Thread(target=later).start()
"""


def test_a_thread_that_outlives_the_main_one_can_fit_and_predict():
    program = [sys.executable, "-c", AFTER_THE_MAIN_THREAD]
    assert subprocess.check_output(program, text=True) == "True\n"


def test_progress_needs_no_standard_error(monkeypatch, capsys):
    X, y = np.arange(20)[:, None], np.arange(20)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", None)
        announce_compiling.__wrapped__()
        forest = RandomForestRegressor(5, verbose=1).fit(X, y)
        assert shap_values(forest, X).values.shape == (20, 1)
    assert capsys.readouterr() == ("", "")
