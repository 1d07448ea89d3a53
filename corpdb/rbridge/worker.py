"""The process behind the R package.

A request is its length, as a double, and then its bytes. R's pipes deliver only text, so a reply
is lines of base64 and then an empty line.
"""

import os
import signal
import struct
import time
from binascii import b2a_base64
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import BinaryIO

from corpdb.rbridge.calls import answer, failure

LINE_BYTES = 24_000
GRACE_SECONDS = 3.0


def _listen(source: BinaryIO, requests: "SimpleQueue[bytes | None]") -> None:
    """Pass requests on. When R is gone, stop the work in hand and then the process."""
    with suppress(OSError):
        while len(head := source.read(8)) == 8:
            length = int(struct.unpack("=d", head)[0])
            if len(request := source.read(length)) == length:
                requests.put(request)
    requests.put(None)
    signal.raise_signal(signal.SIGINT)
    time.sleep(GRACE_SECONDS)
    os._exit(1)


def _send(reply: bytes, sink: BinaryIO) -> None:
    for start in range(0, len(reply), LINE_BYTES):
        sink.write(b2a_base64(reply[start : start + LINE_BYTES]))
    sink.write(b"\n")
    sink.flush()


def serve() -> None:
    """Answer requests until standard input closes. An interrupt ends a call, not the worker."""
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", 1 << 16)
    os.dup2(2, 1)  # Whatever a library prints must not pass for a reply.
    busy = False

    def interrupt(number: int, frame: object) -> None:
        nonlocal busy
        if busy:
            busy = False
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    requests: SimpleQueue[bytes | None] = SimpleQueue()
    Thread(target=_listen, args=(source, requests), daemon=True).start()
    with suppress(ConnectionError), sink:
        while (request := requests.get()) is not None:
            try:
                busy = True
                reply = answer(request)
                busy = False
            except KeyboardInterrupt as error:
                reply = failure(error)
            _send(reply, sink)
            del request, reply
