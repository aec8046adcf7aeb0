"""From "Persistence is all you need: a topological lens on microstructural characterization"."""

MEAN_R2 = 0.84
# Tables 1 and 2: R², on its scale.
_TARGETS = ("d_ni", "d_pore", "d_ysz", "tau_ni", "tau_pore", "tau_ysz", "tpb", "tpb_active")
_R2 = {
    "ninden": (0.85, 0.84, 0.73, 0.84, 0.86, 0.91, 0.88, 0.81),
    "without_pore": (0.85, 0.83, 0.74, 0.81, 0.81, 0.91, 0.84, 0.76),
    "without_ysz": (0.83, 0.81, 0.68, 0.80, 0.88, 0.84, 0.82, 0.74),
    "without_ni": (0.84, 0.84, 0.72, 0.81, 0.87, 0.91, 0.78, 0.69),
}
R2 = {method: dict(zip(_TARGETS, row, strict=True)) for method, row in _R2.items()}
# Table 3: exponents of two.
WIDTHS = {"image_width": (7, 9), "phase_width": (7, 10), "main_width": (5, 10), "encoding": (4, 7)}
MOST_IMPORTANT = ("power", "sigma")
