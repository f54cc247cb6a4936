from importlib import import_module


def __getattr__(name):
    return getattr(import_module("ops.copying"), name)
