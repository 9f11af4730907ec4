"""Which other gradients are right, where an input has ties.

branches.py    `Branches`: a set of gradients
rules.py       how one stage pulls such a set back, and adds its own ties to it
cells.py       the rule of persistence, where a birth may come from any cell of its value
probes.py      the ties of a stage that has no rule, found by running it nearby
membership.py  whether a gradient lies in the set
"""
