"""What the `paper` profile's models cost on one core: a CatBoost tree and a DenseNet-121 step.

    python benchmarks/paper_cost.py [data/standard]

It reads the RTP features and labels that a run of the standard profile left.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch

from voxprop.pipeline import settings, store
from voxprop.training.boosting import CatBoost
from voxprop.training.cnn import CNN
from voxprop.training.model import Samples, Table


def samples(data, descriptor):
    files = "labels/stiffness/rtp/labels.npz", f"features/stiffness/rtp/{descriptor}.npz"
    tables = (store.read_arrays(data / file) for file in files)
    targets, features = (Table(tuple(t["names"].tolist()), t["values"]) for t in tables)
    return Samples({descriptor: features}, targets)


def seconds(model, train):
    start = time.process_time()
    model.fit(train, train.rows(np.arange(2)))
    return time.process_time() - start


def main():
    data = Path(sys.argv[1] if sys.argv[1:] else "data/standard")
    models = settings.compose(["profile=paper"])["model"]
    trees, train = models["catboost"]["settings"], samples(data, "tda").rows(np.arange(336))
    one, three = (seconds(CatBoost(**trees | {"iterations": n}), train) for n in (1, 3))
    print(f"CatBoost on tda, 336 structures, 21 targets: {(three - one) / 2:.1f} s a tree")
    torch.cuda.is_available = lambda: False
    network = CNN(**models["densenet"]["settings"] | {"epochs": 1, "batch": 4})
    step = seconds(network, samples(data, "voxels").rows(np.arange(8))) / 8
    print(f"DenseNet-121 at 80³: {step:.1f} s a structure and epoch")


if __name__ == "__main__":
    main()
