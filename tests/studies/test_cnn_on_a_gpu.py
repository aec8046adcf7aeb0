"""What CUDA demands of the CNN and CPU tensors forgive, checked on a stand-in for a GPU."""

from collections import Counter

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from voxprop import Volume

GPU = torch.device("cuda:1")  # not the first, so that a tensor put there is caught too
META = torch.device("meta")  # what its tensors say, since a CPU build cannot index those of CUDA


class Remote(torch.Tensor):
    """A tensor on the GPU. Its numbers are in `held`, which only `StandIn` looks at."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset()}
        self = cls._make_wrapper_subclass(cls, held.shape, dtype=held.dtype, device=META, **layout)
        self.held = held
        return self

    @classmethod
    def __torch_dispatch__(cls, operator, *_):
        raise AssertionError(f"{operator} ran outside the stand-in")


class StandIn(TorchDispatchMode):
    """Sees every operator. Stricter than CUDA: the host's tensors may only be copied across.

    It counts `kernels` by name, and fills new memory with NaN.
    """

    name = str(GPU)

    def __init__(self):
        super().__init__()
        self.kernels = Counter()

    def __torch_dispatch__(self, operator, _, args=(), kwargs=None):
        name, kwargs = operator.overloadpacket.__name__, dict(kwargs or {})
        given = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        remote = [isinstance(tensor, Remote) for tensor in given]
        target = kwargs.get("device") or (GPU if any(remote) else torch.device("cpu"))
        target = GPU if target == META else target
        if name in ("lift_fresh", "detach") and not any(remote):  # from and to NumPy
            return operator(*args, **kwargs)
        if name == "_to_copy":
            assert target == GPU or (any(remote) and target.type == "cpu"), f"a copy to {target}"
        else:
            assert target == GPU and all(remote), f"{operator} has a tensor that is not on {GPU}"
        if "device" in kwargs:
            kwargs["device"] = torch.device("cpu")
        args, kwargs = tree_map_only(Remote, lambda tensor: tensor.held, (args, kwargs))
        result = operator(*args, **kwargs)
        if "empty" in name:
            result.fill_(torch.nan if result.is_floating_point() else 1)
        elif not operator.is_view:
            self.kernels[name] += 1
        if target != GPU:
            return result
        same = {id(tensor.held): tensor for tensor in given if isinstance(tensor, Remote)}
        return tree_map_only(
            torch.Tensor,
            lambda held: same[id(held)] if id(held) in same else Remote(held),
            result,
        )


@pytest.fixture
def gpu(monkeypatch):
    """PyTorch believes in two GPUs, and the second works. Work `with gpu`, on `gpu.name`."""
    if torch.cuda.is_available():
        pytest.skip("the stand-in would disturb the real GPU")
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    answers = {"_lazy_init": None, "is_available": True, "device_count": 2, "current_device": 1}
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    return StandIn()


def test_the_stand_in_catches_a_tensor_on_the_wrong_device(gpu):
    here, index = torch.ones(2), torch.tensor([0])
    with gpu:
        there = here.to(gpu.name)
        for wrong in (
            lambda: there + here,
            lambda: there.index_select(0, index),
            lambda: torch.zeros(2),
            lambda: here.to("cuda:0"),
        ):
            with pytest.raises(AssertionError, match=r"not on cuda:1|a copy to cuda:0"):
                wrong()
        with pytest.raises((RuntimeError, TypeError)):
            there.numpy()


def test_the_cnn_trains_and_predicts_where_its_weights_are(gpu, tmp_path):
    from voxprop.descriptors import voxels
    from voxprop.training import cnn
    from voxprop.training.model import Samples, Table

    packed = [
        voxels.compute(Volume(each)) for each in np.random.default_rng(0).random((4, 8, 8, 8)) < 0.5
    ]
    features = {"voxels": Table(packed[0].names, np.array([each.values for each in packed]))}
    samples = Samples(features, Table(("C16",), np.arange(4.0)[:, None]))
    model = cnn.CNN(blocks=[1, 1], growth=2, bottleneck=1, stem=4, kernel=3, batch=4)
    model.mean, model.scale = np.zeros(1), np.ones(1)
    model._build()
    expected = model.predict(features)
    module = cnn._Module(model, samples, samples)
    with gpu:
        model.network.to(gpu.name)  # as Lightning does
        found = model.predict(features)
        model.save(tmp_path)
        model.network.train()
        module.on_train_epoch_start()
        module.training_step(0).backward()
        assert np.isfinite(module.validation_loss())
    assert all(weight.grad is not None for weight in model.network.parameters())
    assert gpu.kernels["convolution_backward"]
    np.testing.assert_allclose(
        [found, cnn.CNN.load(tmp_path).predict(features)], [expected] * 2, 1e-5
    )
