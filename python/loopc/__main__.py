"""The commands `loopc` and `loopc-cc`."""

from __future__ import annotations

import os
import signal
import sys

from . import _native


def _run(arguments: list[str]) -> int:
    # Python would hold Ctrl-C back until the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The search for pip's NVRTC looks there, and this environment may not be activated.
    if sys.prefix != sys.base_prefix:
        os.environ.setdefault("VIRTUAL_ENV", sys.prefix)
    return _native.main(["loopc", *arguments])


def main() -> int:
    return _run(sys.argv[1:])


def cc() -> int:
    return _run(["cc", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
