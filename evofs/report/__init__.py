"""A result, as terminal tables and as one HTML page with its figures and tables."""
