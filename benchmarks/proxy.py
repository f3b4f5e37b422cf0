"""A loopback proxy that holds a link to a given speed."""

import socket
import socketserver
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Lock, Thread
from urllib.parse import urlsplit


@contextmanager
def slow_link(endpoint: str, bytes_per_second: float) -> Iterator[tuple[str, Counter[str]]]:
    """Yield the proxy's address and the bytes sent "up" and "down" so far. All connections share the speed."""
    target, sent, link, free_at = urlsplit(endpoint), Counter[str](), Lock(), [0.0]

    def pass_on(source: socket.socket, sink: socket.socket, direction: str) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 15):
                with link:
                    free_at[0] = due = max(free_at[0], time.monotonic() - 0.01) + len(data) / bytes_per_second
                    sent[direction] += len(data)
                time.sleep(max(due - time.monotonic(), 0))
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with suppress(OSError), socket.create_connection((target.hostname, target.port or 80)) as server:
                Thread(target=pass_on, args=(server, self.request, "down"), daemon=True).start()
                pass_on(self.request, server, "up")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.daemon_threads = True
        Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_address[1]}", sent
        finally:
            proxy.shutdown()
