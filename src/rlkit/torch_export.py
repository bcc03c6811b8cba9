"""From a PyTorch module to a policy, by tracing its `forward`."""

import copy
import operator
from typing import Any

import torch
from torch import fx, nn

from rlbase.errors import UsageError
from rlkit.chain import Chain, unsupported
from rlkit.network import ACTIVATIONS
from rlkit.policy import Policy

PASSED_OVER = {"identity", "dropout", "flatten", "float", "to", "view", "reshape", "squeeze", "unsqueeze"}
ARITHMETIC = {"add": "add", "sub": "sub", "mul": "mul", "div": "div", "truediv": "div"}


def from_torch(module: nn.Module, **options: Any) -> Policy:
    """`options` are those of `from_arrays`. The module is left as it is."""
    if not isinstance(module, nn.Module):
        raise UsageError(f"from_torch takes the network itself, an nn.Module, and was given a {type(module).__name__}.")
    module = nn.Sequential(copy.deepcopy(module)).cpu().float().eval()
    try:
        traced = fx.symbolic_trace(module)
    except (fx.proxy.TraceError, RuntimeError, TypeError) as error:
        raise UsageError(f"The module cannot be traced: {error}") from None
    linears = [one for node in traced.graph.nodes if isinstance(one := _module(traced, node), nn.Linear)]
    chain, last = Chain(linears[0].in_features if linears else 0), None
    for node in traced.graph.nodes:
        if node.op != "get_attr":
            if node.op != "placeholder":
                _add(chain, traced, node, last)
            last = node
    return chain.policy(lambda observation: module(torch.from_numpy(observation)[None]).detach(), options)


def _module(traced: fx.GraphModule, node: fx.Node) -> nn.Module | None:
    return traced.get_submodule(str(node.target)) if node.op == "call_module" else None


def _add(chain: Chain, traced: fx.GraphModule, node: fx.Node, last: fx.Node | None) -> None:
    layer = _module(traced, node)
    name = str(getattr(node.target, "__name__", node.target)) if layer is None else type(layer).__name__
    what = f"The operation {name}" if layer is None else f"The layer {name} ({str(node.target)[2:] or 'the module'})"
    kind, inputs = name.lower(), [one for one in node.all_input_nodes if one.op != "get_attr"]
    if node.op == "output":
        if node.args != (last,):
            raise unsupported("A module with several outputs")
    elif not (isinstance(layer, nn.Linear) or kind in {*ACTIVATIONS, *PASSED_OVER, *ARITHMETIC}):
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
