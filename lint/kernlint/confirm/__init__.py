"""Replays witnesses by running the user's code. Only `kernlint confirm` and the tests that it writes import this."""
