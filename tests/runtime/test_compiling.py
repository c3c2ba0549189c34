import ast
import os
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numba
import numpy as np
from numba.core import types
from numba.extending import overload_method

import clearwood as cw
from clearwood.runtime.compiling import method_names


def test_every_entry_is_declared_to_return_only_numbers():
    returned = {
        ast.unparse(node.returns)
        for path in Path(cw.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if "entry" in map(ast.unparse, getattr(node, "decorator_list", ()))
    }
    assert returned == {"None", "int", "tuple[Any, ...]", "tuple[float, tuple[Any, ...]]"}


def test_no_compiled_entry_returns_an_array_or_a_named_tuple():
    def is_plain(kind):
        if isinstance(kind, types.BaseAnonymousTuple):
            return all(map(is_plain, kind))
        return isinstance(kind, types.Number | types.Boolean | types.NoneType)

    X = np.random.default_rng(0).random((30, 2))
    cw.DecisionTreeClassifier(max_depth=2, lookahead=True).fit(X, X[:, 0] > 0.5).predict(X)
    kinds = [
        signature.return_type
        for name, module in list(sys.modules.items())
        if name.startswith("clearwood.")
        for member in vars(module).values()
        if isinstance(member, numba.core.dispatcher.Dispatcher)
        for signature in member.nopython_signatures
    ]
    assert len(kinds) > 10
    assert all(map(is_plain, kinds))


def test_other_peoples_named_tuples_may_use_the_names_of_our_methods():
    cw.RandomForestClassifier(2).fit([[0], [1]], [0, 1])
    assert {"target", "shift", "gather"} <= method_names
    Shot = namedtuple("Shot", "target shift")

    @overload_method(types.BaseNamedTuple, "gather")
    def gather(shot):
        return (lambda shot: shot.target * 10) if shot.instance_class is Shot else None

    add_up = numba.njit(lambda shot: shot.target + shot.shift + shot.gather())
    assert add_up(Shot(1.0, 2.0)) == add_up(Shot(1, 2.0)) == 13


def test_without_the_compiler_the_import_names_the_cause():
    program = [sys.executable, "-c", "from clearwood import DecisionTreeClassifier"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    run = subprocess.run(program, env=environment, capture_output=True, text=True)
    assert run.stderr.splitlines()[-1].startswith("ImportError: clearwood cannot run with NUMBA_")
