"""Specialises a checkpoint's chat template into the strings around each role, for tenon::host::ChatFormat.

The template runs only here, in Jinja2's sandbox. A template that the strings do not reproduce is refused with
exit status 2.
"""

import argparse
import json
import resource
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import product
from pathlib import Path
from typing import Any, NoReturn

try:
    import jinja2.ext
    import jinja2.nodes
    import jinja2.parser
    import jinja2.sandbox
except ImportError:
    print(
        f"error: chat templates need Jinja2\n  run `{sys.executable} -m pip install jinja2`", file=sys.stderr
    )
    sys.exit(2)

FORMAT_VERSION = 1
SPECIAL_TOKENS = [f"{name}_token" for name in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")]
WHITE_SPACE = [chr(code) for code in range(0x3001) if chr(code).isspace()]
REASONING_END = "</think>"
# Stands on each side of a date's format. It is a noncharacter, which no template holds.
DATE_MARK = "\ufdd0"
# The sandbox bounds neither. Real templates take a twentieth of each.
CPU_SECONDS = 5
MEMORY_BYTES = 1 << 30

PLAIN_SLOTS = ["first_user", "assistant", "later_user"]
SYSTEM_SLOTS = ["system", "user_after_system", "assistant", "later_user"]

Conversation = Sequence[tuple[str, str]]
"""The name of each message's slot, and its content."""


class Refusal(Exception):
    """Why the template cannot be used."""


class OutOfTime(BaseException):
    """Passes the handlers that would take it for the template's answer to one conversation."""


class GenerationTag(jinja2.ext.Extension):
    """{% generation %} only marks text for training."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: jinja2.parser.Parser) -> list[jinja2.nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def raise_exception(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


class Template:
    """Renders as transformers' apply_chat_template does, with a generation prompt."""

    def __init__(self, source: str, special_tokens: dict[str, str]) -> None:
        sandbox = jinja2.sandbox.ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=[GenerationTag, jinja2.ext.loopcontrols]
        )
        sandbox.filters["tojson"] = to_json
        constants = {"raise_exception": raise_exception, "tools": None, "documents": None, **special_tokens}
        try:
            self.compiled = sandbox.from_string(source, constants)
        except Exception as error:
            raise Refusal(f"it is not valid Jinja: {str(error)!r}") from error

    def render(self, conversation: Conversation, date: Callable[[str], str] | None = None) -> str:
        """Without `date`, the format of a date stands between two marks."""
        messages = [
            {"role": slot if slot in ("system", "assistant") else "user", "content": content}
            for slot, content in conversation
        ]
        strftime_now = date or (lambda date_format: DATE_MARK + date_format + DATE_MARK)
        try:
            return self.compiled.render(
                messages=messages, add_generation_prompt=True, strftime_now=strftime_now
            )
        except Exception as error:
            raise Refusal(f"it stops with {type(error).__name__}: {str(error)!r}") from error


@dataclass
class Slot:
    before: list[str]
    """Text and formats of dates, in turn."""
    strip_start: str
    strip_end: str


@dataclass
class Format:
    slots: dict[str, Slot]
    generation_prompt: list[str]
    reasoning_end: str = ""
    reasoning_strip: str = ""
    system_refusal: str = ""

    def render(self, conversation: Conversation, date: Callable[[str], str]) -> str:
        """What ChatFormat does."""

        def dated(parts: list[str]) -> str:
            return "".join(date(part) if index % 2 else part for index, part in enumerate(parts))

        text = ""
        for name, content in conversation:
            if name == "assistant" and self.reasoning_end and self.reasoning_end in content:
                content = content.rpartition(self.reasoning_end)[2].lstrip(self.reasoning_strip)
            slot = self.slots[name]
            text += dated(slot.before) + content.lstrip(slot.strip_start).rstrip(slot.strip_end)
        return text + dated(self.generation_prompt)


def marker(slot: str) -> str:
    return f"Q7{slot}7Q"


def render_markers(template: Template, slots: list[str], **contents: str) -> str:
    return template.render([(slot, contents.get(slot, marker(slot))) for slot in slots])


def lost_spaces(template: Template, slots: list[str], slot: str, content: str) -> str:
    """The white space that changes nothing when it stands at the {} of `content`."""
    plain = render_markers(template, slots, **{slot: content.format("")})
    return "".join(
        space
        for space in WHITE_SPACE
        if render_markers(template, slots, **{slot: content.format(space)}) == plain
    )


def find_format(template: Template, slots: list[str]) -> Format:
    rest = render_markers(template, slots)
    found = {}
    for slot in slots:
        if rest.count(marker(slot)) != 1:
            raise Refusal("it does not write each message once, unchanged and in order")
        before, _, rest = rest.partition(marker(slot))
        found[slot] = Slot(
            before.split(DATE_MARK),
            strip_start=lost_spaces(template, slots, slot, "{}" + marker(slot)),
            strip_end=lost_spaces(template, slots, slot, marker(slot) + "{}"),
        )
    result = Format(found, rest.split(DATE_MARK))

    reasoned = f"<think>Hm.{REASONING_END}{{}}{marker('assistant')}"
    if render_markers(template, slots, assistant=reasoned.format("")) == render_markers(template, slots):
        result.reasoning_end = REASONING_END
        result.reasoning_strip = lost_spaces(template, slots, "assistant", reasoned)
    return result


def probes(slots: list[str]) -> Iterator[Conversation]:
    """One to five turns, with each kind of content in each place."""
    contents = [
        "Hello",
        " \n\tTwo  lines,\r\n\nwith Spaces around them. \n",
        "<b>\"Ünï\" & 'çødé'</b> \\ 木工 🪚 {{ 1 }} %d",
        f"<think>\nFirst this.\n{REASONING_END}\n\nThen that.",
        "A long one. " * 500 + "The end.",
    ]
    for later_turns, shift in product(range(5), range(len(contents))):
        names = slots[:-2] + slots[-2:] * later_turns
        yield [(name, contents[(shift + index) % len(contents)]) for index, name in enumerate(names)]


def check(template: Template, candidate: Format, slots: list[str]) -> None:
    date = datetime.now().strftime
    for conversation in probes(slots):
        expected, actual = template.render(conversation, date), candidate.render(conversation, date)
        if actual != expected:
            pairs = enumerate(zip(actual, expected, strict=False))
            first = next((index for index, (a, b) in pairs if a != b), min(len(actual), len(expected)))
            near = slice(max(first - 20, 0), first + 30)
            raise Refusal(
                f"it is more than fixed strings around each role: for {len(conversation)} message(s) "
                f"it writes {expected[near]!r} where those give {actual[near]!r}"
            )


def specialise(template: Template) -> Format:
    result = find_format(template, PLAIN_SLOTS)
    check(template, result, PLAIN_SLOTS)
    # A template that fits only without a system message is still of use.
    try:
        result.slots = find_format(template, SYSTEM_SLOTS).slots | result.slots
        check(template, result, SYSTEM_SLOTS)
    except Refusal as refusal:
        result.slots = {name: result.slots[name] for name in PLAIN_SLOTS}
        result.system_refusal = str(refusal)
    return result


def read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise Refusal(f"{file.name} cannot be read: {error}") from error


def read_object(file: Path) -> dict[str, Any]:
    try:
        value = json.loads(read_text(file)) if file.exists() else {}
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{file.name} is not valid JSON: {error}") from error
    if not isinstance(value, dict):
        raise Refusal(f"{file.name} does not hold an object")
    return value


def read_template(folder: Path) -> Template:
    config = read_object(folder / "tokenizer_config.json")
    file = folder / "chat_template.jinja"
    source = read_text(file) if file.exists() else config.get("chat_template")
    if isinstance(source, list):
        defaults = [entry for entry in source if isinstance(entry, dict) and entry.get("name") == "default"]
        source = defaults[0].get("template") if defaults else None
    if not isinstance(source, str):
        raise Refusal(
            "there is none in chat_template.jinja or tokenizer_config.json, as is usual for a base model"
        )

    # transformers reads the older file only if the config does not list the added tokens.
    if "added_tokens_decoder" not in config:
        config |= read_object(folder / "special_tokens_map.json")
    tokens = {name: config.get(name) for name in SPECIAL_TOKENS}
    contents = {
        name: token.get("content") if isinstance(token, dict) else token for name, token in tokens.items()
    }
    return Template(source, {name: content for name, content in contents.items() if isinstance(content, str)})


def limit_resources() -> None:
    def stop(*_: object) -> NoReturn:
        raise OutOfTime(f"it runs for more than {CPU_SECONDS} seconds")

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    if soft == resource.RLIM_INFINITY or soft > MEMORY_BYTES:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, hard))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the checkpoint")
    parser.add_argument("output", type=Path, help="the JSON file to write")
    arguments = parser.parse_args()
    limit_resources()
    try:
        result = specialise(read_template(arguments.folder))
        arguments.output.write_text(
            json.dumps({"version": FORMAT_VERSION, **asdict(result)}, indent=1) + "\n"
        )
    except (Refusal, OutOfTime) as reason:
        print(f"error: cannot use the chat template of {arguments.folder}: {reason}", file=sys.stderr)
        print("  write the conversation out yourself and pass it as a plain prompt", file=sys.stderr)
        return 2
    except OSError as error:
        print(f"error: {error.filename}: {error.strerror}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
