"""The compiled code of `mcts`: the rules on bitboards, playouts, and tree search.

A *kernel* is a function that Numba compiles. Importing a module here compiles nothing, and
`loader.load_kernels` compiles them all at once. Kernels must take no constant from outside this
package, because only its sources decide when the cache is stale.
"""
