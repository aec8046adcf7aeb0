"""Means over five folds from "Direction-aware topological descriptors for elastic stiffness tensor
prediction in porous materials", tables 1, 2 and S1 to S4. MAE is in GPa.
"""

from voxprop.pipeline.papers.paper import Paper

PAPER = Paper(
    title=(
        "Direction-aware topological descriptors for elastic stiffness tensor prediction "
        "in porous materials"
    ),
    protocol=(
        "The paper uses 500 RTP structures and over 2,000 each of TD and ATTD, all at 80³, labels "
        "from a spectral solver, and CatBoost's defaults. Here the labels come from finite "
        "elements, RTP wavevectors are rounded so that the structures are periodic, and CatBoost "
        "is smaller and tuned. Our TD and ATTD sets are smaller than the paper's, which counts "
        "against its descriptors on the couplings, and are generated from its description with "
        "zeolite-like nets, so their errors in GPa are not on its scale."
    ),
    targets=("uniaxial", "poisson", "shear", "offdiagonal", "full"),
    figures={
        ("rtp", "r2"): {
            "porosity": (0.969, 0.982, 0.974, -0.013, 0.393),
            "tpc": (0.978, 0.985, 0.981, 0.030, 0.415),
            "fabric": (0.018, 0.021, 0.031, 0.287, 0.119),
            "cnn": (0.969, 0.980, 0.984, -0.107, 0.280),
            "tda_undirected": (0.943, 0.955, 0.949, -0.018, 0.341),
            "tda": (0.980, 0.980, 0.982, 0.468, 0.672),
        },
        ("rtp", "mae"): {
            "porosity": (1.79, 0.69, 0.54, 0.62, 0.79),
            "tpc": (1.49, 0.61, 0.45, 0.59, 0.72),
            "fabric": (13.18, 6.01, 3.71, 0.47, 3.58),
            "cnn": (1.92, 0.72, 0.41, 0.59, 0.87),
            "tda_undirected": (2.59, 1.05, 0.73, 0.62, 0.99),
            "tda": (1.47, 0.64, 0.40, 0.36, 0.58),
        },
        ("td", "r2"): {
            "porosity": (0.906, 0.892, 0.954, -0.008, 0.384),
            "tpc": (0.952, 0.916, 0.963, 0.040, 0.406),
            "fabric": (0.452, 0.392, 0.444, 0.023, 0.197),
            "cnn": (0.979, 0.967, 0.974, -0.018, 0.170),
            "tda_undirected": (0.848, 0.869, 0.910, -0.003, 0.351),
            "tda": (0.958, 0.936, 0.962, 0.207, 0.507),
        },
        ("td", "mae"): {
            "porosity": (1.27, 0.48, 0.30, 0.11, 0.36),
            "tpc": (0.89, 0.41, 0.26, 0.11, 0.29),
            "fabric": (3.88, 1.28, 1.24, 0.12, 0.98),
            "cnn": (0.70, 0.28, 0.24, 0.14, 0.31),
            "tda_undirected": (1.65, 0.49, 0.40, 0.13, 0.44),
            "tda": (0.85, 0.33, 0.26, 0.12, 0.27),
        },
        ("attd", "r2"): {
            "porosity": (0.914, 0.900, 0.947, -0.004, 0.388),
            "tpc": (0.953, 0.926, 0.960, 0.041, 0.405),
            "fabric": (0.442, 0.361, 0.443, 0.071, 0.210),
            "cnn": (0.981, 0.967, 0.977, -0.015, 0.314),
            "tda_undirected": (0.867, 0.874, 0.908, -0.005, 0.355),
            "tda": (0.956, 0.928, 0.955, 0.200, 0.501),
        },
        ("attd", "mae"): {
            "porosity": (1.36, 0.50, 0.36, 0.13, 0.40),
            "tpc": (1.02, 0.41, 0.31, 0.13, 0.33),
            "fabric": (4.49, 1.43, 1.36, 0.13, 1.12),
            "cnn": (0.76, 0.30, 0.27, 0.13, 0.27),
            "tda_undirected": (1.79, 0.52, 0.45, 0.13, 0.47),
            "tda": (0.96, 0.35, 0.30, 0.12, 0.30),
        },
    },
)
