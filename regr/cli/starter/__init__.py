"""What `regr new` writes: a folder with an ontology, and a script that learns its concepts.

folder.py holds what any such folder is made of, and toy.py makes one without data. With data, start at data.py. It
hands a table to table_labels.py, table_inputs.py and table_script.py, and a corpus to corpus.py and corpus_script.py.
Both find the labels' concepts through names.py.
"""
