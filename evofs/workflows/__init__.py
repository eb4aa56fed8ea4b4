"""The jobs behind the commands, with their run folders and saved models."""
