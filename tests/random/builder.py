"""The lines of a declaration as they are written, with the shape of each value."""

import random
from dataclasses import dataclass
from math import prod

WIDE = [1, 2, 3, 5, 15, 16, 17, 31, 33, 48, 63, 65, 67, 96, 130, 257]
NARROW = [1, 2, 3, 4, 5, 6]


@dataclass(frozen=True)
class Axis:
    name: str
    extent: int

    def __str__(self):
        return f"{self.name}<{self.extent}>"


@dataclass(frozen=True)
class Value:
    name: str
    tokens: Axis | None
    features: tuple[Axis, ...]

    def __str__(self):
        return self.name

    @property
    def width(self):
        return prod(axis.extent for axis in self.features)

    @property
    def axes(self):
        return listed([self.tokens, *self.features] if self.tokens else self.features)


def listed(items):
    return ", ".join(map(str, items))


class Builder:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.extents = self.random.choice([WIDE, WIDE, WIDE, NARROW])
        self.decodes = self.random.random() < 0.75
        self.lines, self.axes, self.values, self.matrices, self.read = [], [], [], [], set()
        self.loop_depth = 0
        self.chunk = self.random.choice([0, 1, 3, 8, 19])
        self.main = Axis("seq", self.random.choice([5, 24, 200]))
        self.streamed = self.main if self.decodes else None
        self.source, self.source_stride = None, self.random.choice([(2, -1), (3, 0), (1, 2)])

    def axis(self, extent=None):
        """Some names have no letter that an identifier of generated code could keep."""
        number = len(self.axes)
        self.axes.append(self.random.choice([f"a{number}", chr(ord("木") + number)]))
        return Axis(self.axes[-1], extent or self.random.choice(self.extents))

    def scope(self):
        return f'p / "w{len(self.lines)}"'

    def let(self, expression, tokens, features, *operands):
        value = Value(f"v{len(self.lines)}", tokens, tuple(features))
        self.lines.append(f"const Tensor<{value.axes}> {value} = {expression};")
        self.read.update(operands)
        self.values.append(value)
        return value

    def like(self, x, expression, *others):
        return self.let(expression, x.tokens, x.features, x, *others)

    def pick(self, fits=lambda value: True):
        """Mostly a recent one, so that graphs grow deep."""
        values = [value for value in self.values if fits(value)]
        return self.random.choice(values[-2:] if self.random.random() < 0.7 else values) if values else None

    def parameter(self, features):
        """No later statement picks it, or most graphs would compute constants."""
        value = self.let(f"parameter<{listed(features)}>({self.scope()})", None, features)
        self.values.remove(value)
        if len(features) == 2:
            self.matrices.append(value)
        return value

    def flat(self, x):
        while len(x.features) > 1:
            x = self.merge(x)
        return x

    def fit(self, x, features):
        """Projects `x` to these features."""
        width = prod(axis.extent for axis in features)
        x = self.linear(self.flat(x), features[0] if len(features) == 1 else self.axis(width))
        for place, outer in enumerate(features[:-1]):
            width //= outer.extent
            inner = features[-1] if place + 2 == len(features) else self.axis(width)
            x = self.let(f"split<{outer}, {inner}>({x})", x.tokens, [*x.features[:-1], outer, inner], x)
        return x

    def linear(self, x, out=None):
        out = out or self.axis(
            self.random.choice(self.extents if len(x.features) == 1 else [*NARROW, 17, 33])
        )
        options = self.random.choice(["", ", with_bias", ", transposed", ", with_bias, Precision::exact"])
        weights = f"Linear<{x.features[-1]}, {out}{options}>({self.scope()})"
        return self.let(f"linear({x}, {weights})", x.tokens, [*x.features[:-1], out], x)

    def merge(self, x):
        if len(x.features) == 1:
            return x
        whole = self.axis(x.features[-2].extent * x.features[-1].extent)
        return self.let(f"merge<{whole}>({x})", x.tokens, [*x.features[:-2], whole], x)

    def pool(self, x):
        if x.tokens not in (None, self.streamed):
            verb = self.random.choice(
                [f"mean<{x.tokens}>", f"maximum<{x.tokens}>", "first_token", "last_token"]
            )
            return self.let(f"{verb}({x})", None, x.features, x)
        return None

    def output(self, value):
        self.lines.append(f'output(p, "out{len(self.lines)}", {value});')
