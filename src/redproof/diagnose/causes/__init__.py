"""The families of causes, one folder each. `table` lists them."""
