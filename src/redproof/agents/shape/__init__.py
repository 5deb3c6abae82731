"""The shape of a change to code, read from text that need not parse. Pure.

The edit hook runs this after every edit, in less time than a real parser takes to load.
"""
