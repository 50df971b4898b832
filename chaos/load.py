"""Applications that offer work of every kind, and note what the store acknowledges.

A command that fails or is killed acknowledges nothing, though it may have taken effect.
"""

import hashlib
import random
import signal
import subprocess
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from pathlib import Path

from bed import Bed

LONGEST_COMMAND = 150


class Unacknowledged(Exception):
    pass


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def brackets(first: int, end: int) -> str:
    middle = (first + end) // 2
    return (
        f"({brackets(first, middle)},{brackets(middle, end)})" if middle > first else f"{first**2}"
    )


class Application:
    def __init__(self, bed: Bed, number: int, seed: int) -> None:
        self.bed = bed
        self.note = bed.journal.note
        self.number = number
        self.dice = random.Random(f"{seed}.{number}")
        self.unawaited: deque[str] = deque()
        self.spaces: deque[str] = deque(maxlen=2)

    def work_until(self, over: threading.Event) -> None:
        offers: list[Callable[[str], None]] = [
            *(self.graph, self.stages, self.chain, self.gang, self.once, self.endless, self.redo),
            *(self.mapped, self.loop, self.tree, self.flow, self.consumers),
            *(self.tuples, self.tuples, self.file, self.records),
        ]
        count = 0
        while True:
            for offer in self.dice.sample(offers, len(offers)):
                if over.is_set():
                    return
                count += 1
                try:
                    offer(f"{offer.__name__}-{self.number}-{count}")
                    while len(self.unawaited) > 3:
                        self.ask("faust", "wait", "-q", "--timeout=2s", self.unawaited.popleft())
                except Unacknowledged:
                    pass

    def ask(self, *command: object, may_time_out: bool = False) -> str:
        words = list(map(str, command))
        try:
            done = subprocess.run(words, capture_output=True, text=True, timeout=LONGEST_COMMAND)
        except subprocess.TimeoutExpired:
            self.note("hung", *words)
            raise Unacknowledged from None
        if done.returncode == 0 or (may_time_out and done.returncode == 3):
            return done.stdout.strip()
        has_crashed = done.returncode < 0 and done.returncode != -signal.SIGKILL
        self.note("crashed" if has_crashed else "refused", *words[:3], *done.stderr.split())
        raise Unacknowledged

    def submit(self, name: str, seconds: object, *options: str, output: str = "") -> None:
        retries = [] if "--no-rerun" in options else ["--retries=3"]
        named = [f"--out={output}"] if output else []
        command = ["./task", self.bed.shared, name, seconds, Path(output).name]
        self.ask("faust", "submit", "-J", name, *retries, *options, *named, "--", *command)
        self.note("accepted", name)
        self.unawaited.append(name)

    def follow(self, name: str, parents: list[str], how: str, *options: str, **more: str) -> None:
        for parent in parents:
            self.note("follows", name, parent, how)
        seconds = 0 if how == "after-each" else self.dice.choice([0, 0.3])
        self.submit(name, seconds, *(f"--{how}={parent}" for parent in parents), *options, **more)

    def graph(self, name: str) -> None:
        sides = [f"{name}-left", f"{name}-right"]
        self.submit(f"{name}-top", 0.3, output="top.nonce")
        for side in sides:
            self.follow(side, [f"{name}-top"], "after", output=f"{side}.nonce")
        self.follow(f"{name}-bottom", sides, "after", output=f"fs:/results/{name}-bottom")

    def stages(self, name: str) -> None:
        self.submit(f"{name}-first", 0.1, "--array=1-24", "--max-running=4")
        self.follow(f"{name}-second", [f"{name}-first"], "after-each", "--array=1-24")

    def chain(self, name: str) -> None:
        self.submit(f"{name}-0", 0.5)
        for link in range(3):
            self.follow(f"{name}-{link + 1}", [f"{name}-{link}"], "after")

    def gang(self, name: str) -> None:
        self.submit(name, 0.5, "--gang=3")

    def once(self, name: str) -> None:
        self.submit(name, 1, "--no-rerun", "--array=1-3")

    def host_of(self, name: str) -> str:
        """Waits for its task to start."""
        deadline = time.monotonic() + 3
        while not (starts := [words for words in self.bed.journal.of("start") if words[0] == name]):
            if time.monotonic() > deadline:
                return ""
            time.sleep(0.05)
        return starts[-1][-1]

    def endless(self, name: str) -> None:
        self.submit(name, "endless", "--priority=1")
        self.unawaited.pop()
        self.host_of(name)
        self.ask("faust", "cancel", name)
        self.note("canceled", name)

    def redo(self, name: str) -> None:
        """An attempt succeeds on an outdated input, while its agent cannot learn of the retry."""
        edition = self.bed.shared / "editions" / name
        edition.write_text("old\n")
        self.submit(name, 0.7, "--priority=1")
        agents = self.bed.processes(host, ["agent"]) if (host := self.host_of(name)) else []
        try:
            for agent in agents:
                agent.send(signal.SIGSTOP)
                self.note("froze", host)
            self.ask("faust", "cancel", name)
            if '"canceled"' in self.ask("faust", "ls", "--json", name):
                edition.with_suffix(".new").write_text("new\n")
                edition.with_suffix(".new").rename(edition)
                self.note("renewed", name)
                self.ask("faust", "retry", name)
                time.sleep(0.7)
        finally:
            for agent in agents:
                agent.send(signal.SIGCONT)

    def call(self, kind: str, name: str, size: int, expected: str, subject: str = "-") -> None:
        future = self.ask("chaos-calls", "submit", kind, name, size, subject)
        self.note("accepted", name)
        self.note("called", name, kind, future, subject, digest(expected.encode()))
        self.unawaited.append(name)

    def mapped(self, name: str) -> None:
        self.call("map", name, 100, " ".join(str(x * x) for x in range(100)))

    def loop(self, name: str) -> None:
        self.call("loop", name, 600, "0123456789" * 60)

    def tree(self, name: str) -> None:
        self.call("tree", name, 5, brackets(0, 5))

    def write(self, path: str, content: bytes) -> None:
        local = Path(f"content-{self.number}")
        local.write_bytes(content)
        self.note("writing", path, digest(content))
        self.ask("faust", "fs", "put", local, path, "--chunk-size=64kB")
        self.note("wrote", path, digest(content))

    def flow(self, name: str) -> None:
        words = [f"word{self.dice.randrange(50)}" for _ in range(30_000)]
        self.write(f"/words/{name}", "\n".join(words).encode())
        counts = " ".join(f"{word}={count}" for word, count in sorted(Counter(words).items()))
        self.call("flow", name, 0, counts, f"fs:/words/{name}")

    def file(self, name: str) -> None:
        for path in (f"/files/{name}", f"/files/replaced-by-{self.number}"):
            self.write(path, self.dice.randbytes(150_000))

    def records(self, name: str) -> None:
        for n in range(5):
            self.ask("faust", "fs", "append", "/records", f"{name}-{n}")
            self.note("appended", f"{name}-{n}")

    def new_space(self, name: str) -> None:
        is_hosted = self.dice.random() < 0.5
        self.ask("faust", "tuple", "create", name, *["--shards=2", "--replicas=2"] * is_hosted)
        self.note("space", name, "hosted" if is_hosted else "durable")

    def put(self, space: str, name: str) -> None:
        values = [f"{name}-{n}" for n in range(8)]
        self.ask("faust", "tuple", "put", space, "items", *values)
        self.note("put", space, *values)

    def tuples(self, name: str) -> None:
        if not self.spaces or self.dice.random() < 0.5:
            self.new_space(name)
            self.spaces.append(name)
        for space in self.spaces:
            self.put(space, f"{name}-{space}")
            self.note("taking", space)
            get = ["faust", "tuple", "get", space, "items", "--timeout=0s"]
            self.note("took", space, *self.ask(*get, may_time_out=True).split())

    def consumers(self, name: str) -> None:
        self.new_space(name)
        self.put(name, name)
        self.call("consumers", name, 6, "", name)
