"""From a JAX function to a policy, by tracing it. So it does not matter which library built the network."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax.extend import core

from rlbase.errors import UsageError
from rlkit.chain import Chain, unsupported
from rlkit.policy import Policy

ACTIVATIONS = {"tanh": "tanh", "logistic": "sigmoid"}
PASSED_OVER = {"reshape", "squeeze", "broadcast_in_dim", "copy", "copy_p", "stop_gradient", "convert_element_type"}


@dataclass(frozen=True)
class Signal:
    """A value that depends on the observation, after so many steps of the chain. Every other value is a constant."""

    steps: int


def from_jax(network: Callable[[Any], Any], observations: int, **options: Any) -> Policy:
    """`network` takes one observation, as `lambda x: model.apply(params, x)` does. `options` are `from_arrays`'s."""
    try:
        traced, shape = jax.make_jaxpr(network, return_shape=True)(np.zeros(observations, np.float32))
    except (TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(f"The function cannot be traced on {observations} observations: {cause}") from error
    if not isinstance(shape, jax.ShapeDtypeStruct):
        raise unsupported("A function with several outputs, or with one in a container,")
    walk = Walk(Chain(observations))
    if walk.through(traced, [walk.signal], [])[0] is not walk.signal:
        raise unsupported("A function that does not return what it computed last from the observation")
    return walk.chain.policy(network, options)


@dataclass
class Walk:
    chain: Chain
    signal: Signal = Signal(0)

    def through(self, closed: Any, arguments: list[Any], within: list[str]) -> list[Any]:
        jaxpr = closed.jaxpr
        values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*closed.consts, *arguments], strict=True))

        def read(variables: list[Any]) -> list[Any]:
            return [one.val if isinstance(one, core.Literal) else values[one] for one in variables]

        for equation in jaxpr.eqns:
            given, settings = read(equation.invars), equation.params
            if equation.primitive.name in ("jit", "pjit", "custom_jvp_call"):
                inner = settings.get("jaxpr") or settings["call_jaxpr"]
                results = self.through(inner, given, [*within, *filter(None, [settings.get("name")])])
            elif any(isinstance(value, Signal) for value in given):
                self._add(equation, given, within)
                self.signal = Signal(self.signal.steps + 1)
                results = [self.signal]
            else:
                result = equation.primitive.bind(*given, **settings)
                results = result if equation.primitive.multiple_results else [result]
            values |= dict(zip(equation.outvars, results, strict=True))
        return read(jaxpr.outvars)

    def _add(self, equation: Any, given: list[Any], within: list[str]) -> None:
        name, chain = equation.primitive.name, self.chain
        # jax.nn.gelu, say, is no single operation, and its name is known only from where its parts were called.
        frames = equation.source_info.traceback.frames if equation.source_info.traceback else []
        callers = [f.function_name for f in frames if f.file_name.replace("\\", "/").endswith("/nn/functions.py")]
        what = f"The operation {name}" + "".join(f" in {one}" for one in dict.fromkeys([*callers, *within[::-1]]))
        constants = [np.asarray(value) for value in given if not isinstance(value, Signal)]
        first = isinstance(given[0], Signal)
        if [value for value in given if isinstance(value, Signal)] != [self.signal]:
            raise unsupported(f"{what}, which makes or joins a branch,")
        if name == "dot_general" and constants[0].ndim == 2:
            (summed,) = equation.params["dimension_numbers"][0][first]
            chain.linear(constants[0] if summed else constants[0].T)
        elif name in ("add", "sub", "mul", "div"):
            chain.arithmetic(name, constants[0], not first)
        elif name in ACTIVATIONS or (name == "max" and not constants[0].any()):
            chain.layers.append(ACTIVATIONS.get(name, "relu"))
        elif name not in PASSED_OVER or equation.outvars[0].aval.size != chain.size:
            raise unsupported(what)
