"""The kernels of `Rips`: persistence of the flag complex of a growing graph.

An edge is named by its rank. The lune of an edge is the set of vertices that earlier edges join to
both of its ends, so the simplices that enter with an edge are the cliques of its lune, joined to
it. An edge with an empty lune joins two components or gives birth to a loop.

No kernel that Python calls returns arrays in a tuple: Numba mishandles a Ctrl-C that is pending
while it builds one.
"""
