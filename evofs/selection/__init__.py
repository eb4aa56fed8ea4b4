"""The PS filter, the MCGP search and its ensembles."""
