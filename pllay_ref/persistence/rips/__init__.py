"""`Rips` and `DTMRips`: persistence of the flag complex of a growing graph.

An edge is named by its rank. The lune of an edge is the set of vertices that earlier edges join to
both of its ends, so the simplices that enter with an edge are the cliques of its lune, joined to
it. An edge with an empty lune joins two components or gives birth to a loop.

The files, in the order in which a call passes through them:

- `stage`, `dtm_rips` and their base `flag` are the stages. `budget` holds them to the limits.
- `dense`, `matrices` and `sparse` read the input as graphs, and choose each sample's route.
- `edges`, `small` and `lengths` put the edges in order, and `graph` keeps them as bits.
- `pairs` finds the bars: H1 by `edge_sweep`, and more by `higher`, with its `matching` and its
  table of `simplices`. Both sweeps keep their classes in `annotations`.
- `plane`, `faces` and `covering` are the route for H1 of a cloud in the plane.
- `representatives` finds the cycles of `loops`.
"""
