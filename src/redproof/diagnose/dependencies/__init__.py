"""Find the packages whose versions turned the loop red."""
