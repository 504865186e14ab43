"""Calls the running daemon's API over its local socket. Kept light, so `status` is instant."""

import http.client
import json
import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pemfc_edge.errors import UserError

_LONGEST_ADDRESS = 100


class Unreachable(UserError):
    """No daemon answers on the socket."""


@contextmanager
def socket_address(path: Path) -> Iterator[str]:
    """The socket's path, made short enough for bind() and connect() however deep it lies."""
    if len(bytes(path)) <= _LONGEST_ADDRESS:
        yield str(path)
        return
    folder = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def call(
    socket_path: Path, route: str, body: Mapping[str, Any] | None = None, timeout_s: float = 10
) -> Any:
    """GET /api/<route>, or POST the body to it. A request the daemon refuses is a UserError."""
    try:
        status, answer = _exchange(socket_path, route, body, timeout_s)
    except PermissionError as error:
        raise Unreachable(
            f"No permission to use {socket_path}. "
            "Join the service's group (sudo adduser $USER pemfc-edge) and log in again."
        ) from error
    except (OSError, http.client.HTTPException) as error:
        raise Unreachable(
            f"No daemon answers on {socket_path} ({error}). "
            "Start it, or name its config with --config."
        ) from error
    if status == http.client.SERVICE_UNAVAILABLE:
        raise Unreachable(answer["error"])
    if status != http.client.OK:
        raise UserError(answer["error"])
    return answer


def _exchange(
    socket_path: Path, route: str, body: Mapping[str, Any] | None, timeout_s: float
) -> tuple[int, Any]:
    with closing(http.client.HTTPConnection("localhost")) as connection:
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.settimeout(timeout_s)
        with socket_address(socket_path) as address:
            connection.sock.connect(address)
        if body is None:
            connection.request("GET", f"/api/{route}")
        else:
            headers = {"Content-Type": "application/json"}
            connection.request("POST", f"/api/{route}", json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, json.load(response)
