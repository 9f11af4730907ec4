"""One table a module: its docstring is the title, and `ROWS` has the rows by name.

A row is a function that makes the input, and returns our call and the peer.
"""
