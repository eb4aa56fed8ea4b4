"""Self-paced ensemble learning."""
