"""Joins a network device to a new tap, and holds each frame back on the way.

For `testbed delay`, on kernels without netem. Usage: delay_link.py DEVICE TAP ROUND_TRIP_MS
"""

import fcntl
import os
import select
import socket
import struct
import sys
import time
from collections import deque
from contextlib import suppress

ETH_P_ALL = 3
SOL_PACKET, PACKET_VNET_HDR, PACKET_IGNORE_OUTGOING = 263, 15, 23
SO_RCVBUFFORCE = 33
TUNSETIFF, TUNSETOFFLOAD = 0x400454CA, 0x400454D0
IFF_TAP, IFF_NO_PI, IFF_VNET_HDR = 0x2, 0x1000, 0x4000
TUN_F_CSUM, TUN_F_TSO4 = 0x1, 0x2


# Both ends pass the kernel's offload header along, so that a frame may be 64 KiB.
def open_device(name: str) -> int:
    device = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    device.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
    device.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
    device.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 32 << 20)
    device.bind((name, ETH_P_ALL))
    return device.detach()


def make_tap(name: str) -> int:
    tap = os.open("/dev/net/tun", os.O_RDWR)
    flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR
    fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", name.encode(), flags))
    fcntl.ioctl(tap, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4)
    return tap


def relay(one: int, other: int, seconds: float) -> None:
    """Returns when either device is gone."""
    held: deque[tuple[float, int, bytes]] = deque()
    while True:
        patience = max(0.0, held[0][0] - time.monotonic()) if held else None
        for source in select.select([one, other], [], [], patience)[0]:
            try:
                frame = os.read(source, 1 << 17)
            except OSError:
                return
            held.append((time.monotonic() + seconds, other if source == one else one, frame))
        while held and held[0][0] <= time.monotonic():
            _, target, frame = held.popleft()
            with suppress(OSError):
                os.write(target, frame)


if __name__ == "__main__":
    ends = open_device(sys.argv[1]), make_tap(sys.argv[2])
    print("ready", flush=True)
    relay(*ends, float(sys.argv[3]) / 2000)
