"""The address and the secret with which a task's Python worker reaches its executor."""

from __future__ import annotations

import os
import socket
import struct
from typing import NamedTuple

#: Hands the ticket on to a process that a worker starts.
VARIABLE = "BUSBAR_TICKET"

_PROTOCOL = 3
_GREETING_SECONDS = 120


class Ticket(NamedTuple):
    host: str
    port: int
    task: int
    secret: bytes

    @staticmethod
    def find() -> Ticket:
        host, port, task, secret = Ticket.text().split()
        return Ticket(host, int(port), int(task), bytes.fromhex(secret))

    @staticmethod
    def text() -> str:
        if VARIABLE in os.environ:
            return os.environ[VARIABLE]
        from pyspark import TaskContext

        task = TaskContext.get()
        if task is None:
            raise RuntimeError(
                "Busbar's collectives run only in a Spark task. For TorchDistributor's processes, "
                "import it from busbar.torch, and pass local_mode=False."
            )
        ticket = task.getLocalProperty("spark.busbar.python.ticket")
        if ticket is None:
            raise RuntimeError(
                task.getLocalProperty("spark.busbar.python.error")
                or "This task is no rank. Start Spark with busbar.configure, and use "
                "busbar.collectives.map_partitions, rdd.barrier(), or barrier=True."
            )
        return ticket

    def connect(self, segment: int) -> socket.socket:
        """Has the executor serve a segment's request buffers. See its ``WorkerAcceptor``."""
        link = socket.create_connection((self.host, self.port), _GREETING_SECONDS)
        try:
            greeting = (_PROTOCOL, self.task, self.secret, os.getpid(), segment)
            link.sendall(struct.pack(">iq32sqq", *greeting))
            with link.makefile("rb") as answer:
                length = answer.read(2)
                refusal = answer.read(int.from_bytes(length, "big")).decode()
            if refusal or not length:
                raise RuntimeError(refusal or "The executor has too many open communicators.")
        except BaseException:
            link.close()
            raise
        link.settimeout(None)
        return link
