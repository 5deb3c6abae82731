"""The families of causes, one module each. `table` lists them."""
