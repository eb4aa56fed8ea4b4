"""Nested cross-validation, intervals and significance tests."""
