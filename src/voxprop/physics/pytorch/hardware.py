"""Whether a GPU can be used, and what it has room for."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from voxprop.errors import InputError
from voxprop.physics.pytorch import torch

# As PyTorch's two allocators, the CUDA runtime and cuFFT put it.
_EXHAUSTED = re.compile("out of memory|can't allocate memory|not enough memory|CUFFT_ALLOC_FAILED")


def usable_gpu(name: str) -> str:
    """`cuda` or `cuda:N` with its number, once a kernel has run there."""
    if not torch.backends.cuda.is_built():
        raise InputError(
            f"the device {name} needs a CUDA build of PyTorch, and {torch.__version__} is none; "
            "install one for the extra `gpu`, as pytorch.org describes, or use the device cpu"
        )
    # PyTorch explains an old driver or an unsupported card by a warning of many lines.
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        try:
            return _tried(name)
        except RuntimeError as error:
            cause = _first_line(heard[0].message if heard else error)
    raise InputError(
        f"the device {name} cannot be used ({cause}); check nvidia-smi and CUDA_VISIBLE_DEVICES, "
        "or use the device cpu"
    )


def _tried(name: str) -> str:
    if not torch.cuda.is_available():
        raise RuntimeError("PyTorch finds no GPU")
    number = int(name.partition(":")[2] or torch.cuda.current_device())
    if number >= (count := torch.cuda.device_count()):
        listed = ", ".join(f"cuda:{n}" for n in range(count))
        raise InputError(f"there is no device {name}; choose one of cpu, {listed}")
    torch.ones(1, device=f"cuda:{number}").item()
    return f"cuda:{number}"


def _first_line(message: object) -> str:
    return re.split(r"\n|\. ", str(message).strip())[0]


def free_memory(device: str) -> int:
    """In bytes, with those that PyTorch keeps from earlier solves for the next."""
    gpu = torch.device(device)
    kept = torch.cuda.memory_reserved(gpu) - torch.cuda.memory_allocated(gpu)
    return torch.cuda.mem_get_info(gpu)[0] + kept


@contextmanager
def running(device: str, threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    except RuntimeError as error:
        if not _EXHAUSTED.search(str(error)):
            raise
        raise InputError(
            f"the memory of {device} ran out; stop other work there, solve a part of the volume, "
            "with `crop`, or use the device cpu"
        ) from None
    finally:
        torch.set_num_threads(before)
