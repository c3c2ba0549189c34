"""The decorators that turn Python functions into machine code.

An ``entry`` is called from Python, releases the GIL and may allocate. A ``kernel``
is a part of an entry: it is inlined, and it neither allocates nor counts references,
so small functions and named tuples of arrays cost nothing. Nothing checks bounds.

An entry returns nothing but numbers and plain tuples of them, and fills arrays that it is
given. To return an array or a named tuple Numba runs Python code without checking for an
error, so Ctrl-C at that moment would crash the interpreter.
"""

import contextlib
import gc
import inspect
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typed_passes import NopythonRewrites
from numba.core.typing.templates import _OverloadMethodTemplate, make_overload_attribute_template
from numba.core.untyped_passes import InlineClosureLikes
from numba.extending import infer_getattr, models, overload, register_jitable, register_model

from clearwood.runtime.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

if numba.config.DISABLE_JIT:
    raise ImportError(
        "clearwood cannot run with NUMBA_DISABLE_JIT set, because its kernels use processor "
        "instructions that exist only when compiled. Unset the variable."
    )


class InlinedLibrary(JITCodeLibrary):
    """The code of a kernel, which only ever runs as part of an entry.

    Numba would optimise it and turn it into machine code, and again within each of its
    callers. Leaving both to the entry halves the time of a first run.
    """

    def _optimize_functions(self, ll_module: Any) -> None:
        """Numba would also build a pipeline for each function that is only declared."""
        defined = [function for function in ll_module.functions if not function.is_declaration]
        ll_module.data_layout = self._codegen._data_layout
        super()._optimize_functions(SimpleNamespace(functions=defined))

    def _optimize_final_module(self) -> None:
        return

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()


class CalledLibrary(InlinedLibrary):
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.add_function_attribute("noinline")


# A kernel has no closures and no arithmetic on whole arrays.
NEEDLESS_PASSES = InlineClosureLikes, NopythonRewrites


class KernelCompiler(Compiler):
    library_class: type[JITCodeLibrary] = InlinedLibrary

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = self.library_class(self.state.targetctx.codegen(), "kernel")

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0] not in NEEDLESS_PASSES]
        return [pipeline]


class LongLoopCompiler(KernelCompiler):
    library_class = CalledLibrary


class WholeTupleModel(models.TupleModel):
    """Passes a named tuple as one argument.

    Numba would take it apart into seven for each of its arrays, and put it together again,
    in every call. With dozens of arrays, writing that code is much of the time of a first run.
    """

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value


def is_ours(kind: Any) -> bool:
    """Numba has one type for all named tuples, and other people's must behave as usual."""
    return bool(kind.instance_class.__module__.startswith("clearwood."))


@register_model(types.NamedTuple)
def model_of_tuple(manager: Any, kind: Any) -> Any:
    return (WholeTupleModel if is_ours(kind) else models.TupleModel)(manager, kind)


class OwnMethodTemplate(_OverloadMethodTemplate):
    """Finds a method on our named tuples only. On others, the name may be a field's."""

    def _resolve(self, kind: Any, name: str) -> Any:
        return super()._resolve(kind, name) if is_ours(kind) else None


OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
KERNEL_OPTIONS = {**OPTIONS, "_nrt": False, "forceinline": True, "pipeline_class": KernelCompiler}

method_names: set[str] = set()


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Compiling makes millions of objects, and would spend a second a run on sweeping them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def entry(function: Function) -> Function:
    """Compile a function at its first call, and keep the result on disk."""
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    dispatcher.compile = collector_paused()(dispatcher.compile)
    # With no writable folder at all, every process compiles for itself.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Let entries call a function. From Python it stays an ordinary function."""
    return cast(Function, register_jitable(**KERNEL_OPTIONS)(function))


def allocating_kernel(function: Function) -> Function:
    """Make a kernel that may allocate arrays, and return them to an entry."""
    return cast(Function, register_jitable(**OPTIONS)(function))


def long_loop(function: Function) -> Function:
    """Make a kernel that is not inlined, so that its loops are unrolled and keep the registers."""
    options = {**KERNEL_OPTIONS, "forceinline": False, "pipeline_class": LongLoopCompiler}
    return cast(Function, register_jitable(**options)(function))


def kernel_methods(cls: Class) -> Class:
    """Let kernels call the methods of a named tuple, chosen by its class when compiling."""
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        if not name.startswith("_") and name not in method_names:
            method_names.add(name)
            register_method(name, inspect.signature(method))
    return cls


def register_method(name: str, signature: inspect.Signature) -> None:
    """All methods of one name must have the same parameters."""

    def resolve(self: Any, *arguments: Any) -> Any:
        return getattr(self.instance_class, name, None)

    resolve.__signature__ = signature  # type: ignore[attr-defined]
    infer_getattr(
        make_overload_attribute_template(
            types.BaseNamedTuple, name, resolve, base=OwnMethodTemplate
        )
    )
    overload(resolve, jit_options=KERNEL_OPTIONS, strict=False)(resolve)
