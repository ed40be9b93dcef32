"""What is wrong with a title, and the title with what can safely be mended.

Compiled loops find the faults of a whole batch. Python runs only for the titles that have one.
Start at `advisor.py`.
"""
