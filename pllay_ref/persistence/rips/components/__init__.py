"""H0 alone, in linear memory: the edges that join components are the minimum spanning tree.

No two edges have the same rank, so that tree is unique, and any algorithm finds the same one.
`prim` serves any cloud or matrix, and `boruvka` a large cloud with few coordinates.
"""
