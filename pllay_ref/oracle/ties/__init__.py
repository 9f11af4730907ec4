"""Which other gradients are right, where an input has ties. docs/oracle.md works an example.

There, the bar (1, 2) of `[0, 2, 2, 1]` dies at either of two entries. `cells.py` finds both. The
set of right gradients is then the centre `[0, 0, 1, 0]`, plus a share of the move `[0, 1, -1, 0]`.

branches.py    `Branches`: a set of gradients
rules.py       how one stage pulls such a set back, and adds its own ties to it
cells.py       the rule of persistence, where a birth may come from any cell of its value
probes.py      the ties of a stage that has no rule, found by running it nearby
membership.py  whether a gradient lies in the set
"""
