"""Import this before NumPy, to keep its linear algebra to one thread unless the user chose more.

A large ratings fit makes many thousands of small calls. On a busy machine, threads that wait for
each other in every call turn seconds into minutes.
"""

import importlib
import os

_VARIABLE = "OPENBLAS_NUM_THREADS"

if _VARIABLE not in os.environ:
    # OpenBLAS reads it once, as it loads. The bots that we launch must not inherit it.
    os.environ[_VARIABLE] = "1"
    try:
        importlib.import_module("numpy")
    finally:
        del os.environ[_VARIABLE]
