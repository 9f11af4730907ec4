"""`Rips` and `DTMRips`: persistence of the flag complex of a growing graph.

An edge is named by its rank. The lune of an edge is the set of vertices that earlier edges join to
both of its ends, so the simplices that enter with an edge are the cliques of its lune, joined to
it. An edge with an empty lune joins two components or gives birth to a loop.

To follow the general algorithm from points to bars, read:

1. `stage`, or `dtm_rips`, and their base `flag`, which runs a batch.
2. `route._by_matrix`, which calls the next three steps.
3. `inputs/lengths` and `inputs/edges`, which measure the edges and put them in order.
4. `sweep/`, which finds the edges that start and end the classes.
5. `pairs`, which turns those into bars.

Three special cases give the same bars and cells sooner. Only `route` knows of them, and it holds
every choice between routes, with its threshold.

- `components/`: H0 alone is a minimum spanning tree.
- `planar/`: in the plane, H1 is read from the faces of a plane graph.
- `small`: samples of a few points share each call, and keep a row of the graph in one word.

`budget` holds the work to the limits, and `representatives` finds the cycles of `loops`.
"""
