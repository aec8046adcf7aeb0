"""The README's scores are those of the published reports."""

import re
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
OURS = ("coarse", "coarse_scaled", "voxprop")
ROWS = {  # a word of the row: its study, dataset, metric, target and the paper's method
    "RTP": ("stiffness", "rtp", "r2", "offdiagonal", "tda"),
    "TD": ("stiffness", "td", "r2", "offdiagonal", "tda"),
    "ATTD": ("stiffness", "attd", "r2", "offdiagonal", "tda"),
    "Electrodes": ("electrode", "electrodes", "r2", ".*", "ninden"),
    "Plates": ("thermal", "plates", "relative_error", "K22", "code2vect"),
}


@pytest.mark.parametrize("word", ROWS)
def test_the_readme_has_the_published_scores(word):
    study, dataset, metric, target, theirs = ROWS[word]
    readme = (ROOT / "README.md").read_text("utf-8")
    (row,) = re.findall(rf"^\| \[(?=[^|]*\b{word}\b).*", readme, re.M)
    summary = pd.read_csv(ROOT / "reports/standard" / study / "summary.csv")
    summary = summary[(summary.dataset == dataset) & (summary.metric == metric)]
    scores = summary[summary.target.str.fullmatch(target)].groupby("method")["mean"].mean()
    for method, cell in zip((*OURS, theirs), row.split(" | ")[2:6], strict=True):
        digits = len(cell.rstrip("%").partition(".")[2])
        shown = format(scores[method], f".{digits}{'%' if cell.endswith('%') else 'f'}")
        assert cell == shown.replace("-", "−"), method


def test_the_readme_has_the_published_scores_of_densenet():
    readme = (ROOT / "README.md").read_text("utf-8")
    (shown,) = re.findall(r"DenseNet-121 has an R² of (.*?) on the couplings", readme)
    summary = pd.read_csv(ROOT / "reports/thorough/stiffness/summary.csv")
    scores = summary.query("metric == 'r2' and target == 'offdiagonal'").set_index("method")["mean"]
    trainings = scores.filter(regex=r"^(densenet121|cnn_repeat\d)$")
    assert re.findall(r"−?\d\.\d+", shown) == [f"{r2:.3f}".replace("-", "−") for r2 in trainings]
