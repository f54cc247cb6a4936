"""What Python, torch and Triton do, as tables of small handlers."""
