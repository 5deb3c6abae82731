"""The forges whose CI the sweeper watches. `discover.find_forge` gives the right client."""
