"""The decorators that turn Python functions into machine code.

An ``entry`` is called from Python, releases the GIL and may allocate. A ``kernel``
is a part of an entry: it is inlined, and it neither allocates nor counts references,
so small functions and named tuples of arrays cost nothing. Nothing checks bounds.

An entry returns nothing but numbers and plain tuples of them, and fills arrays that it is
given. To return an array or a named tuple Numba runs Python code without checking for an
error, so Ctrl-C at that moment would crash the interpreter.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from clearwood.runtime.numba_internals import (
    INLINED_PIPELINE,
    NOT_INLINED_PIPELINE,
    prepare_entry,
    register_method,
)

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

if numba.config.DISABLE_JIT:
    raise ImportError(
        "clearwood cannot run with NUMBA_DISABLE_JIT set, because its kernels use processor "
        "instructions that exist only when compiled. Unset the variable."
    )


OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
KERNEL_OPTIONS = {**OPTIONS, "_nrt": False, "forceinline": True, **INLINED_PIPELINE}

method_names: set[str] = set()


def entry(function: Function) -> Function:
    """Compile a function at its first call, and keep the result on disk."""
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    prepare_entry(dispatcher)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Let entries call a function. From Python it stays an ordinary function."""
    return cast(Function, register_jitable(**KERNEL_OPTIONS)(function))


def allocating_kernel(function: Function) -> Function:
    """Make a kernel that may allocate arrays, and return them to an entry."""
    return cast(Function, register_jitable(**OPTIONS)(function))


def long_loop(function: Function) -> Function:
    """Make a kernel that is not inlined, so that its loops are unrolled and keep the registers."""
    options = {**KERNEL_OPTIONS, "forceinline": False, **NOT_INLINED_PIPELINE}
    return cast(Function, register_jitable(**options)(function))


def kernel_methods(cls: Class) -> Class:
    """Let kernels call the methods of a named tuple, chosen by its class when compiling."""
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        if not name.startswith("_") and name not in method_names:
            method_names.add(name)
            register_method(name, inspect.signature(method), KERNEL_OPTIONS)
    return cls
