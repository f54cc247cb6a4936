"""Applying the fixes that rules attach to their findings."""
