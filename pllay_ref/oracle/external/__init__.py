"""Backends in other processes and other languages.

command.py     `Command`: a program as a backend
process.py     starting that program, and waiting for its answers
vectors.py     test vectors: writing a folder of cases, and judging the answers in it
case_files.py  the files of one case and of its answer
migration.py   the stages of vectors that earlier releases wrote
clients/       the program's end of the exchange, in C and in Python
"""
