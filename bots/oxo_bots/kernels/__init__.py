"""Compiled code: the rules again as bitboards, playouts, and tree search.

Importing a module here compiles nothing; `loader.load_kernels` does, all at once. Kernels take
no constant from outside this package, since only its sources decide when the cache is stale.
"""
