"""Means over five folds from "Direction-aware topological descriptors for elastic stiffness tensor
prediction in porous materials", tables 1, 2 and S1 to S9. MAE is in GPa.
"""

from voxprop.studies.published import Paper

PAPER = Paper(
    title=(
        "Direction-aware topological descriptors for elastic stiffness tensor prediction "
        "in porous materials"
    ),
    method="tda",
    targets=("uniaxial", "poisson", "shear", "offdiagonal", "full"),
    figures={
        ("rtp", "r2"): {
            "porosity": (0.969, 0.982, 0.974, -0.013, 0.393),
            "tpc": (0.978, 0.985, 0.981, 0.030, 0.415),
            "fabric": (0.018, 0.021, 0.031, 0.287, 0.119),
            "densenet121": (0.969, 0.980, 0.984, -0.107, 0.280),
            "tda_undirected": (0.943, 0.955, 0.949, -0.018, 0.341),
            "tda": (0.980, 0.980, 0.982, 0.468, 0.672),
        },
        ("rtp", "mae"): {
            "porosity": (1.79, 0.69, 0.54, 0.62, 0.79),
            "tpc": (1.49, 0.61, 0.45, 0.59, 0.72),
            "fabric": (13.18, 6.01, 3.71, 0.47, 3.58),
            "densenet121": (1.92, 0.72, 0.41, 0.59, 0.87),
            "tda_undirected": (2.59, 1.05, 0.73, 0.62, 0.99),
            "tda": (1.47, 0.64, 0.40, 0.36, 0.58),
        },
        ("td", "r2"): {
            "porosity": (0.906, 0.892, 0.954, -0.008, 0.384),
            "tpc": (0.952, 0.916, 0.963, 0.040, 0.406),
            "fabric": (0.452, 0.392, 0.444, 0.023, 0.197),
            "densenet121": (0.979, 0.967, 0.974, -0.018, 0.170),
            "tda_undirected": (0.848, 0.869, 0.910, -0.003, 0.351),
            "tda": (0.958, 0.936, 0.962, 0.207, 0.507),
        },
        ("td", "mae"): {
            "porosity": (1.27, 0.48, 0.30, 0.11, 0.36),
            "tpc": (0.89, 0.41, 0.26, 0.11, 0.29),
            "fabric": (3.88, 1.28, 1.24, 0.12, 0.98),
            "densenet121": (0.70, 0.28, 0.24, 0.14, 0.31),
            "tda_undirected": (1.65, 0.49, 0.40, 0.13, 0.44),
            "tda": (0.85, 0.33, 0.26, 0.12, 0.27),
        },
        ("attd", "r2"): {
            "porosity": (0.914, 0.900, 0.947, -0.004, 0.388),
            "tpc": (0.953, 0.926, 0.960, 0.041, 0.405),
            "fabric": (0.442, 0.361, 0.443, 0.071, 0.210),
            "densenet121": (0.981, 0.967, 0.977, -0.015, 0.314),
            "tda_undirected": (0.867, 0.874, 0.908, -0.005, 0.355),
            "tda": (0.956, 0.928, 0.955, 0.200, 0.501),
        },
        ("attd", "mae"): {
            "porosity": (1.36, 0.50, 0.36, 0.13, 0.40),
            "tpc": (1.02, 0.41, 0.31, 0.13, 0.33),
            "fabric": (4.49, 1.43, 1.36, 0.13, 1.12),
            "densenet121": (0.76, 0.30, 0.27, 0.13, 0.27),
            "tda_undirected": (1.79, 0.52, 0.45, 0.13, 0.47),
            "tda": (0.96, 0.35, 0.30, 0.12, 0.30),
        },
        ("rtp", "p"): {
            "porosity": (4.49e-16, 7.2e-09, 9.26e-25, 1.54e-71, 1.48e-50),
            "tpc": (0.00669, 0.00114, 1.07e-08, 1.71e-71, 6.71e-36),
            "fabric": (9.69e-84, 1.33e-82, 9.59e-83, 6.39e-45, 7.35e-84),
            "densenet121": (3.34e-20, 1.39e-10, 0.0109, 7.53e-73, 9.22e-62),
            "tda_undirected": (2.39e-51, 6.34e-40, 4.38e-58, 1.29e-71, 1.66e-73),
        },
        ("td", "p"): {
            "porosity": (1.05e-75, 2.59e-96, 6.44e-24, 5.25e-46, 2.37e-118),
            "tpc": (0.0276, 2.07e-50, 0.0353, 1.82e-68, 8.39e-26),
            "fabric": (0.0, 9.49e-294, 0.0, 7.52e-58, 0.0),
            "densenet121": (1.0, 1.0, 0.000734, 1.42e-113, 4.45e-59),
            "tda_undirected": (3.47e-206, 1.47e-102, 6.15e-116, 2.26e-45, 9.86e-236),
        },
        ("attd", "p"): {
            "porosity": (5.21e-90, 9.41e-89, 1.9e-39, 7.79e-28, 3.45e-116),
            "tpc": (0.000321, 2.32e-30, 0.00124, 7.74e-43, 2e-22),
            "fabric": (0.0, 0.0, 0.0, 2.32e-77, 0.0),
            "densenet121": (1.0, 1.0, 0.465, 2.73e-67, 1.0),
            "tda_undirected": (6.66e-232, 1.43e-111, 1.81e-113, 7.96e-28, 7.32e-239),
        },
        ("rtp", "sensitivity"): {
            "tda": (0.980, 0.980, 0.982, 0.468, 0.672),
            "tda_seed2": (0.981, 0.982, 0.983, 0.476, 0.677),
            "tda_seed3": (0.979, 0.980, 0.982, 0.468, 0.671),
            "tda_slow": (0.980, 0.980, 0.982, 0.468, 0.672),
            "tda_fast": (0.976, 0.979, 0.978, 0.447, 0.673),
            "tda_longer": (0.980, 0.980, 0.982, 0.472, 0.678),
            "tda_depth4": (0.985, 0.986, 0.987, 0.502, 0.694),
            "tda_depth8": (0.974, 0.974, 0.976, 0.412, 0.636),
        },
    },
    tables={
        (dataset, metric): number
        for metric, numbers in {"r2": "1 2 S3", "mae": "S1 S2 S4", "p": "S5 S6 S7"}.items()
        for dataset, number in zip(("rtp", "td", "attd"), numbers.split(), strict=True)
    },
)

# Table S8: seconds for one RTP structure on one core. The middle three are for one direction.
SECONDS = {"solver": 965, "filtration": 1.2, "euler": 1.9, "persistence": 3.8, "descriptor": 48}

# The structures of each dataset, all of 80³ voxels, and the most epochs of the CNN.
COUNTS = {"rtp": 500, "td": 2376, "attd": 2375}
SHAPE = (80, 80, 80)
EPOCHS = 200
