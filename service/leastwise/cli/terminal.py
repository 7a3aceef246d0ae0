"""Results go to standard output. Errors, and progress when someone is watching, go to standard error."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from leastwise.report.text import printable

# JSON escapes the control characters below the space, but terminals obey these too.
_LATE_CONTROLS = re.compile(rb"\x7f|\xc2[\x80-\x9f]")


def show(text: str) -> None:
    write(f"{text}\n".encode(sys.stdout.encoding, "backslashreplace"))


def show_json(encoded: bytes) -> None:
    write(_LATE_CONTROLS.sub(lambda found: b"\\u%04x" % found[0][-1], encoded) + b"\n")


def write(content: bytes) -> None:
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.flush()


def complain(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)


@contextmanager
def progress(label: str, total: int | None = None, *, wanted: bool = True) -> Iterator[Callable[[int], None]]:
    """A bar that vanishes when the work ends, and the call that advances it. With no `total` it only pulses."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)
