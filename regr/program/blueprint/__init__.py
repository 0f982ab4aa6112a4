"""A program's *blueprint*: all that its script declares, as JSON data from which it can be made again.

`built_ins.py` lists what a blueprint may name, `values.py` turns the arguments of those into data and back, and
`writing.py` and `reading.py` put the parts together. `folders.py` and `left_out.py` stand in for what is not saved:
paths, and the user's functions for training. docs/saved-models.md describes the format.
"""
