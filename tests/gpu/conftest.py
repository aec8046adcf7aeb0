"""The tests in this folder run on a card, or in numba's simulator if NUMBA_ENABLE_CUDASIM=1.

Without either they are left out, and tests/physics/test_gpu.py runs them in the simulator. It then
compiles whatever they launched to PTX, so a kernel joins both checks by being used in a test here.
"""

import importlib.util
import os
import runpy
from pathlib import Path

import pytest

if os.environ.get("NUMBA_ENABLE_CUDASIM") == "1":
    _card = runpy.run_path(str(Path(__file__).with_name("simulator.py")))["CARD"]
else:
    _card = None
    collect_ignore_glob = [] if importlib.util.find_spec("cupy") else ["test_*.py"]


@pytest.fixture(autouse=True)
def _on_the_card():
    from voxprop.physics.devices import running_on

    with running_on("cuda"):
        yield


@pytest.fixture
def card():
    """The simulated card's counters: see `Card` in simulator.py."""
    if _card is None:
        pytest.skip("only the simulator counts")
    _card.reset()
    yield _card
    _card.reset()


def pytest_sessionfinish():
    if _card is not None and (file := os.environ.get("VOXPROP_LAUNCHES")):
        _card.save_launches(file)
