"""What the applications, the tasks and the faults did, as lines of words in one shared file.

All test hosts share a kernel, so the order of the lines is the order in which things happened.
"""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Line:
    number: int
    words: list[str]


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()
        path.chmod(0o666)

    def note(self, kind: str, *words: object) -> None:
        with self.path.open("a") as file:
            file.write(" ".join(map(str, [kind, *words])) + "\n")

    def lines(self, *kinds: str) -> list[Line]:
        split = (line.split(" ") for line in self.path.read_text().splitlines())
        return [Line(n, words[1:]) for n, words in enumerate(split, 1) if words[0] in kinds]

    def of(self, *kinds: str) -> list[list[str]]:
        return [line.words for line in self.lines(*kinds)]
