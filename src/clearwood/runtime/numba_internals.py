"""Every use of Numba's private API. Check this file first after a Numba upgrade.

The *hooks* only shorten compilation or tune the generated code. They apply to the versions in
`TESTED_VERSIONS`, unless ``CLEARWOOD_DISABLE_NUMBA_HOOKS=1`` is set, and kernels give the
same results without them. `KernelCache`, `OwnMethodTemplate` and `has_avx2` are always used:
each says why the public API cannot replace it.
"""

import contextlib
import gc
import hashlib
import inspect
import os
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numba
from numba.core import types
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.typing.templates import _OverloadMethodTemplate, make_overload_attribute_template
from numba.extending import infer_getattr, models, overload, register_model

from clearwood.runtime.cache import announce_compiling, kernels_digest

TESTED_VERSIONS = {(0, 68)}
USE_HOOKS = (
    numba.version_info.short in TESTED_VERSIONS
    and os.environ.get("CLEARWOOD_DISABLE_NUMBA_HOOKS") != "1"
)
METHOD_PREFIX = "clearwood_"


class KernelCache(FunctionCache):
    """Kept beside the source or, where that is read-only, in the user's cache folder.

    The public ``cache=True`` would load stale code after a kernel in another file has changed.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.subpackage = function.__module__.split(".")[1]

    def use_files_of(self, signature: Any) -> None:
        """Give each signature of each version its own files.

        With Numba's shared index, an upgrade would unpickle the names of classes that have
        gone, and processes compiling at once could take the same file for different code.
        """
        digest = kernels_digest(self.subpackage)
        key = f"{digest} {signature} {numba.config.BOUNDSCHECK} {USE_HOOKS}"
        base = f"{self._impl.filename_base}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
        self._cache_file = IndexDataCacheFile(self.cache_path, base, digest)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        self.use_files_of(sig)
        compiled = super().load_overload(sig, target_context)
        if compiled is None:
            announce_compiling()
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        self.use_files_of(sig)
        # A full disk should cost the next run's time, not this run's result.
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Compiling allocates millions of objects, and collecting them would take a second a run."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def prepare_entry(dispatcher: Any) -> None:
    """Attach the disk cache to a jitted function."""
    if USE_HOOKS:
        dispatcher.compile = collector_paused()(dispatcher.compile)
    # With no writable folder at all, every process compiles for itself.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = KernelCache(dispatcher.py_func)


def is_ours(kind: Any) -> bool:
    """Numba has one type for all named tuples, and other people's must behave as usual."""
    return bool(kind.instance_class.__module__.startswith("clearwood."))


class OwnMethodTemplate(_OverloadMethodTemplate):
    """Resolves a method on our named tuples only.

    The public `overload_method` would claim the name on every named tuple in the process,
    and so hide other people's fields and methods of that name. Numba also keeps only one
    implementation per name, so ours are registered under a prefix.
    """

    def _resolve(self, kind: Any, name: str) -> Any:
        return super()._resolve(kind, METHOD_PREFIX + name) if is_ours(kind) else None


def register_method(name: str, signature: inspect.Signature, options: dict[str, Any]) -> None:
    """All methods of one name must have the same parameters."""

    def resolve(self: Any, *arguments: Any) -> Any:
        return getattr(self.instance_class, name, None)

    resolve.__signature__ = signature  # type: ignore[attr-defined]
    # These are searched before their base class, on which other people register methods.
    for kind in types.NamedTuple, types.NamedUniTuple:
        key = METHOD_PREFIX + name
        infer_getattr(make_overload_attribute_template(kind, key, resolve, base=OwnMethodTemplate))
    overload(resolve, jit_options=options, strict=False)(resolve)


def has_avx2(context: Any) -> bool:
    """Only the code generator knows the target, which ``NUMBA_CPU_NAME`` may have changed."""
    return "+avx2" in context.codegen().magic_tuple()[2]


# Options of `numba.jit`, which are empty without the hooks.
INLINED_PIPELINE: dict[str, Any] = {}
NOT_INLINED_PIPELINE: dict[str, Any] = {}

if USE_HOOKS:
    from numba.core.codegen import JITCodeLibrary
    from numba.core.compiler import Compiler
    from numba.core.typed_passes import NopythonRewrites
    from numba.core.untyped_passes import InlineClosureLikes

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
        """The code of a kernel that its entry calls instead of inlining."""

        def _optimize_final_module(self) -> None:
            for function in self._final_module.functions:
                if not function.is_declaration and function.linkage.name == "external":
                    function.add_function_attribute("noinline")

    class KernelCompiler(Compiler):
        library_class: type[JITCodeLibrary] = InlinedLibrary

        def __init__(self, *arguments: Any) -> None:
            super().__init__(*arguments)
            self.state.library = self.library_class(self.state.targetctx.codegen(), "kernel")

        def define_pipelines(self) -> list[Any]:
            (pipeline,) = super().define_pipelines()
            # A kernel has no closures and no arithmetic on whole arrays.
            needless = InlineClosureLikes, NopythonRewrites
            pipeline.passes = [step for step in pipeline.passes if step[0] not in needless]
            return [pipeline]

    class LongLoopCompiler(KernelCompiler):
        library_class = CalledLibrary

    class WholeTupleModel(models.TupleModel):
        """Passes a named tuple as one argument.

        Numba would flatten it to seven arguments per array, and rebuild it, in every call.
        With dozens of arrays, generating that code is much of the time of a first run.
        """

        def get_argument_type(self) -> Any:
            return self.get_value_type()

        def as_argument(self, builder: Any, value: Any) -> Any:
            return value

        def from_argument(self, builder: Any, value: Any) -> Any:
            return value

    @register_model(types.NamedTuple)
    def model_of_tuple(manager: Any, kind: Any) -> Any:
        return (WholeTupleModel if is_ours(kind) else models.TupleModel)(manager, kind)

    INLINED_PIPELINE["pipeline_class"] = KernelCompiler
    NOT_INLINED_PIPELINE["pipeline_class"] = LongLoopCompiler
