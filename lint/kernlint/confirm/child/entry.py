"""Calls a launcher as a user or autograd would."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Mapping
from typing import Any

import torch

from kernlint.confirm.child.causes import Obstacle
from kernlint.confirm.child.definitions import definition
from kernlint.confirm.child.values import Builder


def call_launcher(place: dict[str, Any], arguments: Mapping[str, Any], builder: Builder) -> Any:
    names, node, holder = definition(place)
    if isinstance(holder, ast.Module):
        return _call(names[node.name], node, arguments)
    if not isinstance(holder, ast.ClassDef):
        raise Obstacle(f"`{node.name}` is defined inside another function")
    owner = names[holder.name]
    if issubclass(owner, torch.autograd.Function) and node.name in ("forward", "backward"):
        return _apply(owner, arguments, place["gradients"], builder)
    if not isinstance(inspect.getattr_static(owner, node.name), staticmethod | classmethod):
        raise Obstacle(f"`{node.name}` needs an instance of `{holder.name}`")
    return _call(getattr(owner, node.name), node, arguments)


def _call(function: Any, node: ast.FunctionDef, arguments: Mapping[str, Any]) -> Any:
    """By position as far as that goes, since a decorator may look only at those."""
    keywords, positional = dict(arguments), []
    for parameter in (*node.args.posonlyargs, *node.args.args):
        if parameter.arg not in keywords:
            break
        positional.append(keywords.pop(parameter.arg))
    return function(*positional, **keywords)


def _apply(owner: Any, arguments: Mapping[str, Any], layouts: list[int] | None, builder: Builder) -> Any:
    parameters = inspect.signature(owner.forward).parameters.values()
    values = [
        arguments.get(each.name, each.default)
        for each in parameters
        if each.name in arguments or each.default is not each.empty
    ]
    if layouts is None:
        return owner.apply(*values)
    inputs = [each.requires_grad_() for each in values if isinstance(each, torch.Tensor) and each.is_floating_point()]
    result = owner.apply(*values)
    outputs = [
        (each, layouts[at] if at < len(layouts) else 0)
        for at, each in enumerate(result if isinstance(result, tuple) else [result])
        if isinstance(each, torch.Tensor) and each.requires_grad
    ]
    gradients = [builder.gradient(*each) for each in outputs]
    return torch.autograd.grad([output for output, _ in outputs], inputs, gradients, allow_unused=True)
