"""A whole backend.

run.py         `check` and `as_test`: every stage that the backend offers, and its verdict
backend.py     loading a backend, reading what it declares, and getting its candidates
per_sample.py  a candidate from a function of one sample
row.py         one stage: its cases, and the report on each
crashes.py     naming the case that was running, if native code ends the process
guard.py       keeping the largest image of a DTM from exhausting the machine
failures.py    from the cases that did not pass to the faults behind them
known.py       what a fault needs to show, and the known failures that would excuse it
causes.py      what usually lies behind a fault that needs a certain trait
blame.py       the first stage of a pipeline that goes wrong, and the least size at which it does
shrink.py      from a failing case to a small one
"""
