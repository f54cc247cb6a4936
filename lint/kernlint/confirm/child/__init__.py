"""What runs in the limited child process. It patches torch and Triton for good, so nothing else may import it."""
