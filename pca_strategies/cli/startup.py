"""Spares the command work that libraries do as they load. A third of a default run is imports.

These change the whole process, which is why the Python API does none of them.
"""

import gc
import importlib.util
import os
import sys


def before_any_library() -> None:
    """Start no BLAS threads, search no packages for pydantic plugins, and collect no garbage while loading."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    gc.set_threshold(2_000_000)


def before_scipy() -> None:
    """SciPy imports every name in NumPy, its Fortran and test tools too. Let those wait until they are used."""
    import numpy

    for name in ("f2py", "testing"):
        if f"numpy.{name}" not in sys.modules and (spec := importlib.util.find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = importlib.util.LazyLoader(spec.loader)
            sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(numpy, name, module)
