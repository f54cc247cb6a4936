"""Tuned Triton kernels that pass `kernlint --pedantic`: one forward operation per module, each with its reference."""
