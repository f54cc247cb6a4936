"""Running the engine over many files: in worker processes, and only where the cache has no answer."""
