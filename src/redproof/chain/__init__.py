"""The order of the steps. Gathers the facts that the stages decide on."""
