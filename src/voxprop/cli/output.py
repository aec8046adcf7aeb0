"""What commands print: JSON, and progress."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from voxprop.reporting.record import plain


def print_json(record: Mapping[str, Any]) -> None:
    """Print strict JSON, in which NaN and infinity become null."""
    print(json.dumps(plain(record), allow_nan=False))


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """A callback for the fraction done. It draws on standard error if that is a terminal.

    While kernels are compiled, the bar says so.
    """
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(desc=title, total=1, bar_format=layout, leave=False, disable=None, miniters=0) as bar:
        compiler, handler = logging.getLogger("voxprop.runtime.jit"), logging.Handler()
        handler.emit = lambda record: bar.set_description(record.getMessage())  # type: ignore[method-assign]
        compiler.handlers, compiler.propagate = [handler], False
        compiler.setLevel(logging.INFO)

        def show(done: float) -> None:
            if done > bar.n and not bar.disable:
                bar.set_description(title, refresh=False)
            bar.update(min(max(done - bar.n, 0), 1 - bar.n))

        yield show
