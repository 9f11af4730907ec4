"""What was found, in words.

findings.py     `Report` and `Finding`: the outcome of one comparison
differences.py  the sentence that says where two answers differ
table.py        `Result` and `Failure`: the outcome of a whole suite
script.py       a failing case as a script that reproduces it
"""
