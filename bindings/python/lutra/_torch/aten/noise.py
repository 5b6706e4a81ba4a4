"""Random numbers. They have PyTorch's distributions, but not its sequence."""

from collections.abc import Sequence
from functools import partial

from lutra._torch.aten.registry import Call, translates
from lutra._torch.graph import Int, Operand, Value


def _noise(kind: str, call: Call, sizes: Sequence[Int], _generator: object = None) -> Value:
    return call.graph.add(f"Random{kind}Like", call.graph.full(sizes, 0, "float32"))


def _noise_like(kind: str, call: Call, x: Value, _generator: object = None) -> Value:
    return _noise(kind, call, x.sizes())


for _name, _kind in (("rand", "Uniform"), ("randn", "Normal")):
    translates(f"{_name} {_name}.generator")(partial(_noise, _kind))
    translates(f"{_name}_like {_name}_like.generator")(partial(_noise_like, _kind))


@translates("uniform")
def uniform(call: Call, x: Value, low: float, high: float, _generator: object) -> Value:
    return _noise_like("Uniform", call, x) * (high - low) + low


@translates("normal.float_float")
def normal(
    call: Call, mean: Operand, std: Operand, sizes: Sequence[Int], _generator: object
) -> Value:
    return _noise("Normal", call, sizes) * std + mean


@translates("normal_functional")
def normal_like(call: Call, x: Value, mean: float, std: float, generator: object) -> Value:
    return normal(call, mean, std, x.sizes(), generator)


@translates("normal.Tensor_float normal.float_Tensor normal.Tensor_Tensor")
def normal_around(call: Call, mean: Operand, std: Operand, generator: object) -> Value:
    return normal(call, mean, std, (call.promoted(mean) + std).sizes(), generator)


@translates("bernoulli.p")
def bernoulli(call: Call, x: Value, probability: float, _generator: object) -> Value:
    return _noise_like("Uniform", call, x) < probability


@translates("randint.low")
def integers(call: Call, low: Int, high: Int, sizes: Sequence[Int]) -> Value:
    return (_noise("Uniform", call, sizes).to("float64") * (high - low)).to("int64") + low


@translates("randint")
def integers_below(call: Call, high: Int, sizes: Sequence[Int]) -> Value:
    return integers(call, 0, high, sizes)
