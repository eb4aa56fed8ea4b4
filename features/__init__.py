"""Feature-set recipes and the ready-made Berlin table."""
