"""Exporting a PyTorch module as a policy, by tracing its `forward`."""

import copy
import operator
from typing import Any

import torch
from torch import fx, nn

from rlbase.errors import UsageError
from rlkit.policy.chain import Chain, unsupported
from rlkit.policy.format import Policy
from rlkit.policy.network import ACTIVATIONS

IGNORED_OPERATIONS = {"identity", "dropout", "flatten", "float", "to", "view", "reshape", "squeeze", "unsqueeze"}
ARITHMETIC = {"add": "add", "sub": "sub", "mul": "mul", "div": "div", "truediv": "div"}


def from_torch(module: nn.Module, **options: Any) -> Policy:
    """Export a PyTorch module as a policy. Raises UsageError if it is not one chain of supported layers.

    `options` are the keywords of `from_arrays`. The module is left as it is.
    """
    if not isinstance(module, nn.Module):
        raise UsageError(f"from_torch takes the network itself, an nn.Module, and was given a {type(module).__name__}.")
    module = nn.Sequential(copy.deepcopy(module)).cpu().float().eval()
    try:
        traced = fx.symbolic_trace(module)
    except (fx.proxy.TraceError, RuntimeError, TypeError) as error:
        raise UsageError(f"The module cannot be traced: {error}") from None
    layers = [_module(traced, node) for node in traced.graph.nodes]
    linears = [layer for layer in layers if isinstance(layer, nn.Linear)]
    chain = Chain(linears[0].in_features if linears else 0)
    last = None
    for node in traced.graph.nodes:
        if node.op != "get_attr":
            if node.op != "placeholder":
                _add(chain, traced, node, last)
            last = node
    return chain.policy(lambda observation: module(torch.from_numpy(observation)[None]).detach(), options)


def _module(traced: fx.GraphModule, node: fx.Node) -> nn.Module | None:
    return traced.get_submodule(str(node.target)) if node.op == "call_module" else None


def _add(chain: Chain, traced: fx.GraphModule, node: fx.Node, last: fx.Node | None) -> None:
    """Add a node of the trace to the chain. Its one input has to be `last`, the node before it."""
    layer = _module(traced, node)
    if layer is None:
        name = str(getattr(node.target, "__name__", node.target))
        what = f"The operation {name}"
    else:
        name = type(layer).__name__
        path = str(node.target)[2:]  # Without the "0." of the Sequential that wraps the module.
        what = f"The layer {name} ({path or 'the module'})"
    kind = name.lower()
    inputs = [one for one in node.all_input_nodes if one.op != "get_attr"]
    if node.op == "output":
        if node.args != (last,):
            raise unsupported("A module with several outputs")
    elif not (isinstance(layer, nn.Linear) or kind in {*ACTIVATIONS, *IGNORED_OPERATIONS, *ARITHMETIC}):
        raise unsupported(what)
    elif inputs != [last] or node.args.count(last) != 1:
        raise unsupported(f"{what}, which makes or joins a branch,")
    elif isinstance(layer, nn.Linear):
        chain.linear(layer.weight.detach().numpy(), 0.0 if layer.bias is None else layer.bias.detach().numpy())
    elif kind in ACTIVATIONS:
        chain.layers.append(kind)
    elif kind in ARITHMETIC:
        constant: Any = next(argument for argument in (*node.args, *node.kwargs.values()) if argument is not last)
        if isinstance(constant, fx.Node):
            constant = operator.attrgetter(str(constant.target))(traced).detach().numpy()
        chain.arithmetic(ARITHMETIC[kind], constant, node.args[0] is not last)
