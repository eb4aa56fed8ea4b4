"""Spectrograms and the deep nets that classify them."""
