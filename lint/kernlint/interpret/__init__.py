"""One symbolic interpreter for the host code and the kernel."""
