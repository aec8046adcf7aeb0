"""The program `voxprop`, and `python -m voxprop`."""

import gc


def run() -> int:
    """Imports and the exit take most of a short command's time, and a fifth of that is spent
    looking for garbage among objects that all live to the end."""
    gc.set_threshold(200_000)
    from voxprop.cli import main

    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    raise SystemExit(run())
