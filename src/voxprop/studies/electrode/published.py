"""From "Persistence is all you need: a topological lens on microstructural characterization"."""

from voxprop.evaluation.significance import Family

MEAN_R2 = 0.84
SEEDS = 10
RANDOM_TRIALS = 50
_TARGETS = ("d_ni", "d_pore", "d_ysz", "tau_ni", "tau_pore", "tau_ysz", "tpb", "tpb_active")


def _by_target(rows: dict[str, tuple[float, ...]]) -> dict[str, dict[str, float]]:
    return {name: dict(zip(_TARGETS, row, strict=True)) for name, row in rows.items()}


# Tables 1 and 2: R², on its scale.
R2 = _by_target(
    {
        "ninden": (0.85, 0.84, 0.73, 0.84, 0.86, 0.91, 0.88, 0.81),
        "without_pore": (0.85, 0.83, 0.74, 0.81, 0.81, 0.91, 0.84, 0.76),
        "without_ysz": (0.83, 0.81, 0.68, 0.80, 0.88, 0.84, 0.82, 0.74),
        "without_ni": (0.84, 0.84, 0.72, 0.81, 0.87, 0.91, 0.78, 0.69),
    }
)
# Table 1: NINDEN's five metrics, on its scale.
TABLE_1 = {"r2": R2["ninden"]} | _by_target(
    {
        "mse": (0.00508, 0.00549, 0.00807, 0.00991, 0.00615, 0.00594, 0.00489, 0.00757),
        "mae": (0.0554, 0.0590, 0.0713, 0.0782, 0.0604, 0.0610, 0.0559, 0.0683),
        "pearson": (0.93, 0.92, 0.86, 0.92, 0.94, 0.96, 0.94, 0.90),
        "spearman": (0.94, 0.91, 0.84, 0.94, 0.94, 0.96, 0.93, 0.90),
    }
)
# Three ablations, eight quantities and five metrics.
ABLATIONS = Family("the paper's tables 5 to 9", 120)
# Table 3: exponents of two.
WIDTHS = {"image_width": (7, 9), "phase_width": (7, 10), "main_width": (5, 10), "encoding": (4, 7)}
MOST_IMPORTANT = ("power", "sigma")
