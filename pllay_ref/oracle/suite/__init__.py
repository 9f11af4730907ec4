"""A whole backend.

run.py      `check`: every stage that the backend offers, on all of its cases
backend.py  loading a backend, reading what it declares, and getting its candidates
blame.py    from a failing pipeline to the first stage in it that goes wrong
shrink.py   from a failing case to a small one
crashes.py  naming the case on which native code ends the process
per_sample.py  a candidate for a batch, from a function of one sample
"""
