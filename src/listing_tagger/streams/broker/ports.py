import random
import socket

LOOPBACK = "127.0.0.1"

# Below the kernel's own range, so no outgoing connection takes the port of a stopped broker.
_CANDIDATES = range(15_000, 32_000)
_random = random.SystemRandom()


def is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except (OSError, OverflowError):
        return False
    return True


def free_ports(count: int) -> list[int]:
    return list(filter(is_free, _random.sample(_CANDIDATES, count + 20)))[:count]
