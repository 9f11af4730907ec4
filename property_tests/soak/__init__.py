"""Random cases of every stage, each with a witness, and the switches to force on them.

`test_switches.py` and `test_real_sizes.py` run a fixed few, and `python -m property_tests.soak`
as many as there is time for.
"""
