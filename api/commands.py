"""The commands and their options, from the manual page that `faust` writes of itself."""

import re
from dataclasses import dataclass

ESCAPES = {"&": "", "e": "\\", "-": "-", "(aq": "'", "(ga": "`", "(ti": "~"}

OPENING = """# Commands

`faust COMMAND --help` and `man faust` say the same, with examples. [Jobs](jobs.md) explains SEL, \
sizes, durations and exit codes.
"""


@dataclass(frozen=True)
class Option:
    names: str
    value: str
    help: str


@dataclass
class Command:
    section: str
    name: str
    usage: str
    summary: str
    options: list[Option]


def plain(roff: str) -> str:
    return re.sub(r"\\(\(..|.)", lambda escape: ESCAPES[escape[1]], roff)


def read(page: str) -> list[Command]:
    commands = []
    for section in page.split("\n.SH "):
        title, *entries = section.split("\n.SS ")
        for entry in entries:
            usage, summary = map(plain, entry.splitlines()[:2])
            found = re.findall(r"^\.TP\n\\fB(.*)\\fR \\fI(.*)\\fR\n(.*)", entry, re.MULTILINE)
            options = [Option(*map(plain, parts)) for parts in found]
            name = re.split(r" (?![a-z]+( |$))", usage.strip())[0]
            commands.append(Command(title.capitalize(), name, usage.strip(), summary, options))
    return commands


def promises(commands: list[Command]) -> set[str]:
    return {command.name for command in commands} | {
        f"{command.name} {name}{' VALUE' if option.value else ''}"
        for command in commands
        for option in command.options
        for name in option.names.split(",")
    }


def as_markdown(text: str) -> str:
    return re.sub(r"[<*]", r"\\\g<0>", text)


def reference(commands: list[Command]) -> str:
    lines = [OPENING]
    for place, command in enumerate(commands):
        if place == 0 or command.section != commands[place - 1].section:
            lines.append(f"## {command.section}\n")
        # Such as `submit`, which has nearly all of `run`'s.
        known = max(commands[:place], key=lambda one: shared(one, command), default=command)
        options, summary = command.options, command.summary
        if known is not command and shared(known, command) > 6:
            options = [one for one in options if one not in known.options]
            lacks = [f"`{one.names}`" for one in known.options if one not in command.options]
            summary += f" It has the options of `{known.name}`"
            summary += f", but for {', '.join(lacks)}." if lacks else "."
        lines.append(f"### `{command.usage}`\n\n{summary}\n")
        lines += [
            f"- `{f'{one.names} {one.value}'.strip()}`: {as_markdown(one.help)}" for one in options
        ]
        lines += [""] if options else []
    return "\n".join(lines)


def shared(one: Command, other: Command) -> int:
    """How many options they share, less those that only the first has."""
    return 2 * len(set(one.options) & set(other.options)) - len(one.options)
