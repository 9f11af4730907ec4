"""One candidate at one input.

compare.py     `compare`: a trial at the given input, then at nearby ones without its ties
trial.py       one trial: the values, then the gradients, sample by sample
candidate.py   calling a candidate, and reading what it returns
calls.py       the same candidate on strided views, and with a second call in between
cotangents.py  the cotangents under which gradients are compared
hints.py       the known misreadings of a stage, tried as explanations of a mismatch
"""
