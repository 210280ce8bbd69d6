"""The main module of a worker process: it is given its pipes and is sent its task."""

import fcntl
import os
import signal
import sys
from contextlib import suppress

from rlexp.errors import Refusal, as_failure
from rlexp.processes.channel import Channel


def _die_with_parent(lifeline: int, grace: int) -> None:
    """Have the kernel signal when the pipe closes. SIGKILL ends even a hung C call."""
    if grace:
        signal.signal(signal.SIGURG, lambda *_: signal.alarm(grace))
        signal.signal(signal.SIGALRM, lambda *_: os.killpg(0, signal.SIGKILL))
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGURG if grace else signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def main(incoming: int, outgoing: int, lifeline: int, grace: int) -> None:
    # Schedulers signal every process of a job, but only the parent decides when to stop.
    # A handler, unlike SIG_IGN, is not inherited by the programs that an env starts.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR2):
        signal.signal(number, lambda *_: None)
    for number in (signal.SIGTTIN, signal.SIGTTOU):  # Touching the terminal would stop the group.
        signal.signal(number, signal.SIG_IGN)
    _die_with_parent(lifeline, grace)
    os.set_inheritable(outgoing, False)  # Its closing is how the parent learns of a death.
    channel = Channel(incoming, outgoing)
    try:
        sys.path[:] = channel.receive()
        task, args = channel.receive()
        task(channel, *args)
    except Exception as error:
        with suppress(ConnectionError):
            channel.send(error if isinstance(error, Refusal) else as_failure(error))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
