"""Records, causes and the results that stages hand on."""
