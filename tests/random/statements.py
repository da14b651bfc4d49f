"""Each kind of statement that a random declaration can have."""

from builder import NARROW, Axis, Builder, Value, listed

UNARY = [
    "tanh({})", "erf({})", "sin({})", "cos({})", "-{}", "abs({})", "exp(-abs({}))", "log(2 + abs({}))",
    "sqrt(1 + abs({}))", "gelu({})", "where({0} < 0, {0} / 4, {0})",
    "{0} + floor(tanh({0}) / 4 + 0.5)", "to_single({})", "{0} * sqrt(scalar({0}, 0.5))", "1 - 2 * -{}",
]  # fmt: skip
BINARY = ["{} + {}", "{} - {}", "{} * tanh({})", "{} / (2 + abs({}))", "min({}, {})", "max({}, {})",
          "where({0} >= {1}, {0}, {1})"]  # fmt: skip


class Statements(Builder):
    def statement(self):
        kinds = [self.unary, self.binary, self.binary, self.linear, self.gate, self.norm, self.reduce,
                 self.pool, self.split, self.merge, self.transpose, self.slice, self.concat, self.positions,
                 self.unfold, self.prepend, self.attention, self.attention, self.loop, self.tap,
                 self.constant, self.broadcast, self.square, self.contract, self.tie, self.fused,
                 self.global_input, self.learned_tokens, self.convolve, self.view_twice, self.relative,
                 self.twin_axes, self.side_output, self.look_up, self.mix]  # fmt: skip
        self.random.choice(kinds)(self.pick())

    def unary(self, x):
        self.like(x, self.random.choice(UNARY).format(x))

    def binary(self, x):
        y = self.pick(lambda value: value.tokens in (None, x.tokens))
        if self.random.random() < 0.3:
            y = self.parameter([axis for axis in x.features if self.random.random() < 0.6] or x.features)
        elif y.features != x.features:
            y = self.fit(y, x.features)
        self.like(x, self.random.choice(BINARY).format(*self.random.sample([x, y], 2)), y)

    def contract(self, x):
        """With a matrix that is computed: from parameters, or from what was encoded."""
        axes = [self.axis(self.random.choice(NARROW)), x.features[-1]]
        source = self.pick(lambda value: value.tokens != self.streamed)
        if source and self.random.random() < 0.6:
            matrix = self.fit(self.pool(source) or source, axes)
        else:
            matrix = self.parameter(axes)
        scaled = f"tanh({matrix}) / {axes[1].extent ** 0.5:.3f}"
        self.let(f"contract({x}, {scaled})", x.tokens, [*x.features[:-1], axes[0]], x, matrix)

    def tie(self, x):
        """Uses an embedding's table, or another matrix, once more."""
        if self.matrices:
            matrix = self.random.choice(self.matrices)
            forward = self.random.random() < 0.7
            out, inner = matrix.features if forward else reversed(matrix.features)
            x = self.fit(x, [inner])
            self.let(f"contract({x}, {matrix if forward else f'transpose({matrix})'})", x.tokens, [out], x)

    def fused(self, x):
        """Two parts of one projection, cut from its weights or from its result."""
        x, part = self.flat(x), self.axis()
        whole = self.axis(2 * part.extent)
        weights = f"w{len(self.lines)}"
        self.lines.append(f"const Linear<{x.features[0]}, {whole}, with_bias> {weights}({self.scope()});")
        form = self.random.choice(
            ["linear({0}, {1}.outputs<{2}, {3}>())", "slice<{2}, {3}>(linear({0}, {1}))"]
        )
        first, second = (form.format(x, weights, part, begin) for begin in (0, part.extent))
        self.let(f"{first} * sigmoid({second})", x.tokens, [part], x)

    def gate(self, x):
        gate = self.linear(x)
        value = self.linear(x, gate.features[-1])
        self.like(gate, f"silu({gate}) * {value}", value)

    def norm(self, x):
        last, name = x.features[-1], self.scope()
        forms = [
            f"rms_norm({x}, Gain<{last}>({name}), 0.1)",
            f"layer_norm({x}, GainAndBias<{last}>({name}), 0.1)",
            f"batch_norm({x}, BatchNorm<{last}>({name}))",
        ]
        self.like(x, self.random.choice([*forms, f"softmax({x}) + {x}", f"log_softmax({x}) + {x}"]))

    def constant(self, x):
        axis = self.random.choice(x.features)
        if axis.extent <= 33:
            numbers = listed(self.random.randint(-8, 8) / 4 for _ in range(axis.extent))
            self.like(x, f"{x} + constant<{axis}>({self.scope()}, {{{numbers}}})")

    def global_input(self, x):
        """An input without tokens."""
        if self.loop_depth == 0 and x.tokens:
            self.like(x, f'{x} + input<{x.features[-1]}>(p, "extra{len(self.lines)}")')

    def broadcast(self, x):
        if len(x.features) < 4:
            features = list(x.features)
            features.insert(self.random.randint(0, len(features)), self.axis(self.random.choice(NARROW)))
            self.let(f"broadcast<{Value('', x.tokens, features).axes}>({x})", x.tokens, features, x)

    def square(self, x):
        """A value meets its own transpose, which only new names for the axes allow."""
        rows, columns = (self.axis(extent) for extent in [self.random.choice([1, 2, 5, 17])] * 2)
        x = self.fit(x, [rows, columns])
        turned = f"split<{rows}, {columns}>(merge<{self.axis(x.width)}>(transpose({x})))"
        self.like(x, f"{x} + 2 * tanh(relabel<{columns}>({turned}))")

    def twin_axes(self, x):
        """One axis twice, so that a value meets its own transpose with no copy between."""
        axis = self.axis(self.random.choice([2, 5, 17]))
        x = self.fit(x, [axis, axis])
        self.values.remove(x)
        self.let(f"merge<{(whole := self.axis(x.width))}>({x} + 2 * transpose({x}))", x.tokens, [whole], x)

    def view_twice(self, x):
        """One expression reads a view at two places: along the lanes, and at one element."""
        if len(x.features) < 4:
            last, one = x.features[-1], self.axis(1)
            part = self.axis(self.random.randint(1, last.extent))
            view = f"slice<{part}, {last.extent - part.extent}>({x})"
            wide = Value("", x.tokens, (*x.features[:-1], one, part))
            element = f"slice<{one}, {self.random.choice([0, part.extent - 1])}>({view})"
            self.let(f"broadcast<{wide.axes}>({view}) + 2 * {element}", x.tokens, wide.features, x)

    def relative(self, x):
        """A sequence meets what was pooled from itself."""
        if pooled := self.pool(x):
            self.like(x, f"{x} + 2 * {pooled}", pooled)

    def look_up(self, x):
        """In a table that was encoded."""
        source = self.pick(lambda value: value.tokens != self.streamed)
        if source and x.tokens:
            table = self.fit(self.pool(source) or source, [self.axis(3), self.axis(5)])
            x = self.fit(x, table.features[1:])
            self.like(x, f"{x} + gather({table}, position({x}) / 2)", table)

    def side_output(self, x):
        """Later statements may read it too."""
        if self.loop_depth == 0 and (not self.decodes or x.tokens == self.main):
            self.output(x)

    def reduce(self, x):
        axis, verb = self.random.choice(x.features), self.random.choice(["sum", "mean", "maximum"])
        reduced = f"tanh({verb}<{axis}>({x}))"
        if len(x.features) == 1:
            self.like(x, f"{x} + {reduced}")  # On one element, a difference would leave only rounding.
        else:
            self.let(reduced, x.tokens, [other for other in x.features if other != axis], x)

    def split(self, x):
        if len(x.features) < 4:
            whole = x.features[-1].extent
            outer = self.axis(self.random.choice([part for part in range(1, whole + 1) if whole % part == 0]))
            inner = self.axis(whole // outer.extent)
            self.let(f"split<{outer}, {inner}>({x})", x.tokens, [*x.features[:-1], outer, inner], x)

    def transpose(self, x):
        if len(x.features) > 1:
            self.let(f"transpose({x})", x.tokens, [*x.features[:-2], x.features[-1], x.features[-2]], x)

    def slice(self, x):
        axis = self.random.choice(x.features)
        part = self.axis(self.random.randint(1, axis.extent))
        begin = self.random.randint(0, axis.extent - part.extent)
        features = [part if other == axis else other for other in x.features]
        self.let(f"slice<{part}, {begin}, {axis}>({x})", x.tokens, features, x)

    def concat(self, x):
        y = self.pick(lambda value: (value.tokens, value.features[:-1]) == (x.tokens, x.features[:-1]))
        whole = self.axis(x.features[-1].extent + y.features[-1].extent)
        self.let(f"concat<{whole}>({x}, {y})", x.tokens, [*x.features[:-1], whole], x, y)

    def positions(self, x):
        if x.tokens is None:
            return self.like(x, f"{x} + iota<{x.features[-1]}>(p) / 100")
        table = f"parameter<{self.axis(3)}, {listed(x.features)}>({self.scope()})"
        forms = [f"{x} + sin(position({x}))", f"{x} + gather({table}, position({x}) / 2)",
                 f"{x} + cos(angle<{x.tokens}>(iota<{x.features[-1]}>(p) / 512))",
                 f"{x} * exp(-angle<{x.tokens}>(iota<{x.features[-1]}>(p) / 4096))"]  # fmt: skip
        if len(x.features) == 4:
            del forms[1]  # Its table would have five axes.
        if x.tokens.extent <= 24 and len(x.features) == 1:
            rows = self.axis(x.tokens.extent)
            forms.append(f"add_positions({x}, Embedding<{rows}, {x.features[0]}>({self.scope()}))")
        if x.features[-1].extent % 2 == 0:
            forms.append(f"rope({x}, 100)")
            if len(x.features) < 4:
                forms.append(f"interleaved_rope({x}, 100)")
        return self.like(x, self.random.choice(forms))

    def unfold(self, x):
        if x.tokens is None or len(x.features) > 3:
            return
        taps = self.axis(self.random.randint(1, 4))
        dilation = self.random.choice([1, 1, 2, 5])
        reach = (taps.extent - 1) * dilation + 1
        before = reach - 1 if x.tokens == self.streamed else self.random.randrange(reach)
        strides = x.tokens == self.source and self.loop_depth == 0 and self.random.random() < 0.5
        stride, spare = self.source_stride if strides else (1, -1)
        tokens = Axis("frames", (x.tokens.extent + spare) // stride + 1) if strides else x.tokens
        sizes = f"{taps}, {stride}, {before}, {reach + spare - before}, {dilation}"
        self.let(f"unfold<{sizes}>({x})", tokens, [taps, *x.features], x)

    def prepend(self, x):
        if x.tokens and x.tokens == self.source:
            row = self.parameter(x.features)
            self.let(f"prepend({row}, {x})", Axis("prefixed", x.tokens.extent + 1), x.features, x, row)

    def convolve(self, x):
        if x.tokens:
            x, taps = self.flat(x), self.random.randint(1, 4)
            width, bias = x.features[0], self.random.choice(["with_bias", "without_bias"])
            out = self.random.choice([width, self.axis()])
            layer = f"DepthwiseConv<{width}" if out == width else f"Conv<{width}, {out}"
            weights = f"{layer}, {taps}, {bias}>({self.scope()})"
            dilation = self.random.choice([1, 1, 3])
            x = self.let(
                f"conv1d<1, {(taps - 1) * dilation}, 0, {dilation}>({x}, {weights})", x.tokens, [out], x
            )
            if self.random.random() < 0.4:
                self.like(x, f"{self.random.choice(['max', 'avg'])}_pool1d<3, 1, 2, 0>({x})")

    def mix(self, x):
        """Along learned tokens, which always fill their bound."""
        if x.tokens and x.tokens.name != "latents":
            self.learned_tokens(x)
            x = self.values[-1]
        if x.tokens and x.tokens.name == "latents":
            x, places = self.flat(x), Axis("positions", x.tokens.extent)
            self.like(x, f"mix_tokens({x}, Linear<{places}, {places}, with_bias>({self.scope()}))")

    def learned_tokens(self, x):
        """They ask of a whole sequence, or a stream asks of them."""
        if x.tokens:
            tokens, width = Axis("latents", self.random.choice([1, 4, 19])), self.axis()
            learned = self.let(f"parameter<{tokens}, {width}>({self.scope()})", tokens, [width])
            self.attend(*((x, learned) if x.tokens == self.streamed else (learned, x)))

    def attention(self, x):
        if x.tokens is None:
            return None
        memory = self.pick(
            lambda value: value.tokens == x.tokens or value.tokens not in (None, self.streamed)
        )
        return self.attend(x, memory)

    def attend(self, x, memory):
        few = [1, 2] if self.extents is NARROW else [1, 2, 3, 7]
        groups = self.axis(self.random.choice(few[:3]))
        heads = self.axis(groups.extent * self.random.choice(few))
        key, value = (self.axis(self.random.choice(self.extents[:12])) for _ in range(2))
        q, k, v = (
            self.fit(x, [heads, key]),
            self.fit(memory, [groups, key]),
            self.fit(memory, [groups, value]),
        )
        masks = (
            ["causal", f"window<{self.random.choice([1, 2, 8, 17, 130])}>"]
            if memory.tokens == x.tokens
            else []
        )
        masks += ["full"] if memory.tokens != self.streamed else []
        table = f"parameter<{self.axis(5)}, {heads}>({self.scope()})"
        scores = ["s.score", "s.score", "alibi(s)", "2 * tanh(s.score)", "s.score + sin(s.query + 2 * s.key)",
                  f"s.score + gather({table}, abs(s.distance))"]  # fmt: skip
        if self.random.random() < 0.5 and (outside := self.pick(lambda value: value.tokens is None)):
            bias = self.fit(outside, [heads])
            scores = [f"s.score * tanh({bias}) + s.distance * tanh({bias}) / 16"]
            self.read.add(bias)
        score = f"[&](Scores<{heads}> s) {{ return {self.random.choice(scores)}; }}"
        rotated = "rope({}, 1000)" if key.extent % 2 == 0 and memory.tokens == x.tokens else "{}"
        operands = f"{rotated.format(q)}, {rotated.format(k)}, {v}"
        scale = self.random.choice(["", "", ", ScoreScale{0.25}"])
        call = f"attention({operands}, {self.random.choice(masks)}, {score}{scale})"
        return self.let(call, x.tokens, [heads, value], q, k, v)

    def loop(self, x):
        if self.loop_depth < 2:
            side = (
                self.linear(x, x.features[-1])
                if self.loop_depth == 0 and self.random.random() < 0.3
                else None
            )
            result = Value(f"v{len(self.lines)}", x.tokens, x.features)
            kinds = self.random.choice([1, 1, 2])
            count = kinds * self.random.randint(1, 3 - self.loop_depth)
            self.lines.append(f"const auto {result} = layers<{count}>({self.scope()}, {x}")
            for _ in range(kinds):
                self.layer(x, self.random.randint(1, 4 // kinds), side)
            self.lines.append(");")
            self.read.add(x)
            self.values.append(result)

    def layer(self, x, statements, side):
        """A tap reads `side`, which the loop may not need otherwise."""
        outside = list(self.values), list(self.matrices)
        carry = Value(f"c{len(self.lines)}", x.tokens, x.features)
        self.lines.append(f", [&](Tensor<{x.axes}> {carry}, Scope p) -> Tensor<{x.axes}> {{")
        self.values.append(carry)
        self.loop_depth += 1
        for _ in range(statements):
            self.statement()
        last = next(value for value in reversed(self.values) if value.tokens == x.tokens)
        last = last if last.features == x.features else self.fit(last, x.features)
        if side:
            self.lines.append(f'tap("t{len(self.lines)}", {last} + {side});')
        # Doubling at each pass would give scores too large for a float to keep their differences.
        update = f"tanh({last})" if last == carry else last
        self.lines.append(f"return {self.random.choice([f'{last}', f'{carry} + {update}'])}; }}")
        self.loop_depth -= 1
        self.values, self.matrices = outside

    def tap(self, x):
        if self.loop_depth == 0:
            self.like(x, f'tap("t{len(self.lines)}", {x})')
