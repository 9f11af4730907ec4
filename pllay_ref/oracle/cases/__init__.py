"""Drawing the inputs and settings on which a backend is judged.

source.py    the random numbers, settings and traits of one case
draw.py      `Draw`: the images, clouds, diagrams and grids that records build cases from
traits.py    the sizes and the ways of calling that every record gets without asking
torsion.py   inputs whose bars depend on the field of coefficients
coverage.py  which cases a stage gets, so that each trait meets each setting
"""
