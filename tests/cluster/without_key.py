"""Runs in a pod, and prints what the given ports of the store's pod give to someone who has no key."""

import json
import socket
import sys
from contextlib import suppress
from http.client import HTTPConnection, HTTPException

HOST, PORTS = sys.argv[1], list(map(int, sys.argv[2:]))
PATHS = ("/overtune/results/private", "/buckets/overtune/results/private", "/overtune?list-type=2")
# A gRPC server answers HTTP/2's greeting with a frame of settings, whose type is 4.
GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])


def statuses(port):
    for path in PATHS:
        with suppress(OSError, HTTPException):
            (connection := HTTPConnection(HOST, port, timeout=5)).request("GET", path)
            yield connection.getresponse().status


def speaks_grpc(port):
    with suppress(OSError), socket.create_connection((HOST, port), 5) as connection:
        connection.sendall(GREETING)
        return connection.recv(9)[3:4] == b"\4"
    return False


print(json.dumps({port: {"http": list(statuses(port)), "grpc": speaks_grpc(port)} for port in PORTS}))
