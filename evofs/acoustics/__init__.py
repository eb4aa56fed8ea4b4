"""Audio to named feature columns."""
