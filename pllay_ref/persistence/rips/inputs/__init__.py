"""A stage's input as weighted graphs, and their edges in order.

- `graphs` says what every kind of input offers. The kinds are `clouds`, `matrices` and `sparse`,
  and `weighted` puts the weights of `DTMRips` on any of them.
- `rounding` decides how far a distance matrix may be from symmetric, and `lengths` measures points.
- `edges` takes the edges from a matrix. `neighbours` finds them without one, in the `kd_tree`.
"""
