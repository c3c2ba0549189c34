import ast
import os
import re
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import types
from numba.extending import overload_method

import clearwood as cw
from clearwood.runtime.compiling import kernel_methods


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


@pytest.mark.parametrize("ours_first", [True, False])
def test_other_peoples_named_tuples_may_use_the_names_of_our_methods(ours_first):
    name = f"double_{ours_first}"
    Ours = type("Ours", (namedtuple("Ours", "x"),), {name: lambda self: 2 * self.x})
    Ours.__module__ = "clearwood.example"
    WithField, WithMethod = namedtuple("WithField", name), namedtuple("WithMethod", "x")

    def theirs(self):
        return (lambda self: 10 * self.x) if self.instance_class is WithMethod else None

    if ours_first:
        kernel_methods(Ours)
    assert numba.njit(eval(f"lambda t: t.{name}"))(WithField(3.0)) == 3
    overload_method(types.BaseNamedTuple, name)(theirs)
    kernel_methods(Ours)
    call = numba.njit(eval(f"lambda t: t.{name}()"))
    assert (call(Ours(3.0)), call(WithMethod(3.0))) == (6, 30)


HOOKS_IN_USE = """
import numba
numba.version_info = numba.version_info._replace(short=(0, {minor}))
from clearwood.runtime.compiling import KERNEL_OPTIONS
print("pipeline_class" in KERNEL_OPTIONS)
"""


@pytest.mark.parametrize(
    ("minor", "disabled", "used"), [(68, "", True), (68, "1", False), (999, "", False)]
)
def test_the_hooks_apply_only_to_tested_versions_and_can_be_disabled(minor, disabled, used):
    program = [sys.executable, "-c", HOOKS_IN_USE.format(minor=minor)]
    environment = os.environ | {"CLEARWOOD_DISABLE_NUMBA_HOOKS": disabled}
    assert subprocess.check_output(program, env=environment, text=True).strip() == str(used)


def test_only_one_file_imports_numbas_private_modules():
    private = re.compile(r"^ *(from|import) numba\.core\.", re.MULTILINE)
    paths = Path(cw.__file__).parent.rglob("*.py")
    names = [path.name for path in paths if private.search(path.read_text("utf-8"))]
    assert names == ["numba_internals.py"]


def test_without_the_compiler_the_import_names_the_cause():
    program = [sys.executable, "-c", "from clearwood import DecisionTreeClassifier"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    run = subprocess.run(program, env=environment, capture_output=True, text=True)
    assert run.stderr.splitlines()[-1].startswith("ImportError: clearwood cannot run with NUMBA_")
