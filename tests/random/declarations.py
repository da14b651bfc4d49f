"""Seeded declarations that use every primitive. Any subset of a seed's statements is well shaped too."""

import random
import re

from builder import Axis, listed
from statements import Statements


class Declaration(Statements):
    def __init__(self, seed, kept):
        super().__init__(seed)
        self.start(self.main, "main")
        if self.random.random() < 0.4:
            self.source = Axis(self.random.choice(["src", "src", "seq"]), self.random.choice([7, 150]))
            self.start(self.source, "source")
        if self.random.random() < 0.15:
            self.start(self.main, "second")
        for index in kept:
            self.random = random.Random(f"{seed} {index}")
            self.statement()
        self.finish()

    def text(self):
        entry = "decoder_of" if self.decodes else "encoder_of"
        return "\n".join([
            '#include "dsl/tenon.h"', "using namespace tenon;", "TENON_TOKEN_AXIS(latents);",
            *(f"TENON_AXIS({name});" for name in self.axes),
            "constexpr void declare(Scope p) {", *(f"  {line}" for line in self.lines), "}",
            f"constexpr auto graph = {entry}<declare>({{.chunk = {self.chunk}}});", "",
        ])  # fmt: skip

    @property
    def slides(self):
        """Whether no value of the stream depends on its own position, but for the rotation of attention."""
        return self.decodes and not re.search(r"positions?\(|angle<|rope\(v\d+, 100\)|s\.query", self.text())

    def start(self, tokens, name):
        width = self.axis()
        features = [self.axis(2), width] if self.random.random() < 0.15 else [width]
        if self.random.random() < 0.5:
            self.let(f'input<{tokens}, {listed(features)}>(p, "{name}")', tokens, features)
        else:
            table = self.parameter([self.axis(), *features])
            self.let(f'gather({table}, tokens<{tokens}>(p, "{name}"))', tokens, features, table)

    def finish(self):
        """Each loose end is an output, or in a decoder reaches one."""
        loose = [value for value in self.values if value not in self.read]
        last = next(value for value in reversed(self.values) if value.tokens == self.main)
        for value in loose:
            if self.decodes and value.tokens != self.main:
                summary = self.pool(value) or value
                self.output(
                    self.like(last, f"{last} + {(fitted := self.fit(summary, last.features))}", fitted)
                )
            else:
                self.output(value)
