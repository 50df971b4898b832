"""The faults, and a seeded schedule of them. Each lasts while its generator is paused."""

import contextlib
import os
import random
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from bed import DISK_SIZE, HERE, HOSTS, WITH_FALSE_CLOCKS, Bed, run, testbed

Course = Callable[[Bed, str, random.Random], Iterator[None]]

MEAN_PAUSE = 1.2
# Shorter than a lease, longer than it, and longer than a tunnel's patience.
DURATIONS = [0.3, 1, 1, 2, 3, 5, 5, 7, 14]


def signalled(
    roles: list[str], freezes: bool, hits_all: bool, bed: Bed, machine: str, dice: random.Random
) -> Iterator[None]:
    deadline = time.monotonic() + 1
    while not (victims := bed.processes(machine, roles)):
        if time.monotonic() > deadline:
            return
    victims = victims if hits_all else [dice.choice(victims)]
    for victim in victims:
        victim.send(signal.SIGSTOP if freezes else signal.SIGKILL)
    yield
    for victim in victims:
        victim.send(signal.SIGCONT)


def power_cut(_: Bed, host: str, __: random.Random) -> Iterator[None]:
    testbed("kill", host)
    yield
    testbed("boot", host)


def partition(_: Bed, machine: str, __: random.Random) -> Iterator[None]:
    testbed("cut", machine)
    yield
    testbed("restore", machine)


def dropping(host: str, hook: str, packets: str) -> Iterator[None]:
    nft = partial(testbed, "exec", host, "root", "nft")
    nft(f"table ip loss {{ chain c {{ type filter hook {hook} priority 0; {packets} drop; }}; }}")
    yield
    nft("delete table ip loss")


def deaf(_: Bed, host: str, __: random.Random) -> Iterator[None]:
    return dropping(host, "input", "iif eth0")


def mute(_: Bed, host: str, __: random.Random) -> Iterator[None]:
    return dropping(host, "output", "oif eth0")


def cut_from_peers(_: Bed, host: str, __: random.Random) -> Iterator[None]:
    return dropping(host, "input", f"iif eth0 ip saddr != {testbed('address', HERE)}")


def delay(_: Bed, host: str, dice: random.Random) -> Iterator[None]:
    testbed("delay", host, dice.choice([20, 100, 400]))
    yield
    testbed("delay", host, 0)


def clock_jump(bed: Bed, host: str, dice: random.Random) -> Iterator[None]:
    """The clock stays wrong until its next jump."""
    bed.set_clock(host, dice.choice([-1, 1]) * dice.choice([5, 3600, 86400]))
    yield


def full_disk(bed: Bed, machine: str, _: random.Random) -> Iterator[None]:
    while True:
        disk = os.statvfs(bed.disk(machine))
        used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize
        with contextlib.suppress(RuntimeError):  # it has grown meanwhile
            run("mount", "-o", f"remount,size={used}", bed.disk(machine))
            break
    yield
    run("mount", "-o", f"remount,size={DISK_SIZE}", bed.disk(machine))


@dataclass(frozen=True)
class Kind:
    name: str
    course: Course
    machines: list[str]
    weight: int
    lasts: bool = True


def signals(
    victims: str, roles: list[str], machines: list[str], weight: int, hits_all: bool = False
) -> list[Kind]:
    return [
        Kind(f"{verb}-{victims}", course, machines, weight, freezes)
        for verb, freezes in (("kill", False), ("stop", True))
        for course in [partial(signalled, roles, freezes, hits_all)]
    ]


KINDS = [
    *signals("agent", ["agent"], [HERE, *HOSTS], 6),
    *signals("all-of-host", ["agent", "nursery", "shepherd", "gate"], HOSTS, 1, hits_all=True),
    *signals("worker", ["worker"], HOSTS, 4),
    *signals("task", ["task"], HOSTS, 1),
    *signals("shepherd", ["shepherd"], HOSTS, 2),
    *signals("nursery", ["nursery"], HOSTS, 1),
    *signals("gate", ["gate"], HOSTS, 1),
    *signals("keeper", ["keeper"], [HERE], 2),
    *signals("application", ["application"], [HERE], 3),
    *signals("postgres", ["postmaster", "backend"], [HERE], 2, hits_all=True),
    *signals("postmaster", ["postmaster"], [HERE], 1),
    *signals("backend", ["backend"], [HERE], 1),
    Kind("power-cut", power_cut, HOSTS, 3),
    Kind("partition", partition, [HERE, *HOSTS], 4),
    Kind("deaf", deaf, HOSTS, 3),
    Kind("mute", mute, HOSTS, 3),
    Kind("cut-from-peers", cut_from_peers, HOSTS, 2),
    Kind("delay", delay, HOSTS, 3),
    Kind("clock-jump", clock_jump, WITH_FALSE_CLOCKS, 3, lasts=False),
    Kind("full-disk", full_disk, HOSTS, 4),
    Kind("full-store-disk", full_disk, [HERE], 2),
]


@dataclass(frozen=True)
class Fault:
    at: float
    kind: Kind
    machine: str
    seconds: float
    seed: int


def schedule(seed: int) -> Iterator[Fault]:
    """Faults overlap, but no two that change one machine's network or disk."""
    dice = random.Random(seed)
    at = 2.0
    changed_until = dict.fromkeys([HERE, *HOSTS], 0.0)
    while True:
        kind = dice.choices(KINDS, [one.weight for one in KINDS])[0]
        machine = dice.choice(kind.machines)
        seconds = dice.choice(DURATIONS) if kind.lasts else 0
        if not isinstance(kind.course, partial):
            if changed_until[machine] > at:
                continue
            changed_until[machine] = at + seconds + 1
        yield Fault(at, kind, machine, seconds, dice.getrandbits(32))
        at += dice.expovariate(1 / MEAN_PAUSE)


def inflict(bed: Bed, seed: int, count: int) -> None:
    """Returns when so many faults have found a victim, and are over."""
    turns = {machine: threading.Lock() for machine in (HERE, *HOSTS)}

    def carry_out(fault: Fault) -> None:
        is_signal = isinstance(fault.kind.course, partial)
        with contextlib.nullcontext() if is_signal else turns[fault.machine]:
            for _ in fault.kind.course(bed, fault.machine, random.Random(fault.seed)):
                moment = time.strftime("%H:%M:%S")
                bed.journal.note("fault", fault.kind.name, fault.machine, fault.seconds, moment)
                time.sleep(fault.seconds)
                bed.journal.note("healed", fault.kind.name, fault.machine)

    began = time.monotonic()
    with ThreadPoolExecutor(32) as pool:
        under_way = []
        for fault in schedule(seed):
            time.sleep(max(began + fault.at - time.monotonic(), 0))
            if len(bed.journal.of("fault")) >= count:
                break
            under_way.append(pool.submit(carry_out, fault))
    for one in under_way:
        one.result()
