"""The built-in rules, one per module."""
