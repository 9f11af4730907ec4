"""The general algorithm: one sweep over the edges, which keeps the live classes on each simplex.

- `run` is the way in. It starts the sweeps, and gives them more room when they ask.
- `graph` keeps the edges as rows of bits, and `annotations` keeps the sets of classes.
- `edge_sweep` finds H1.
- `higher` finds all dimensions. It meets only the simplices that `matching` leaves, and keeps
  them in the table of `simplices`.
"""
