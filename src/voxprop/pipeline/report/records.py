"""How the results came about: the searches, and the cost."""

from voxprop.pipeline import store
from voxprop.pipeline.report.results import Results, markdown, rounded


def searches(results: Results) -> str:
    found = store.read_json(results.job.data("tuned") / "best.json")["searches"]
    if not found:
        return ""
    header = ["search", "structures", "trials", "objective", "defaults", "best", "best values"]
    rows = [
        [
            f"`{name}`",
            best["samples"],
            len(best["trials"]),
            f"{best['metric']}, {best['target']}",
            f"{best['trials'][0]['value']:.3f}",
            f"{best['value']:.3f}",
            ", ".join(f"{key} {rounded(value)}" for key, value in best["settings"].items()),
        ]
        for name, best in found.items()
    ]
    text = "Hyperparameters are tuned by Optuna's TPE sampler, on structures that are not scored."
    return f"## Tuning\n\n{text}\n\n{markdown(header, rows)}"


def cost(results: Results) -> str:
    link = results.csv("cost", results.costs)
    return f"## Cost\n\n{link} has the processor seconds of a label, a descriptor and a fit."
