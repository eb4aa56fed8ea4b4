"""The selectors and classifiers that evofs is compared with."""
