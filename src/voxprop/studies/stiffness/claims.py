"""The stiffness paper's claims and voxprop's own, each judged by a stated rule."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from voxprop.pipeline.report.findings import Claim, Finding, judged
from voxprop.pipeline.report.prose import Prose
from voxprop.studies.comparison import shared_folds
from voxprop.studies.stiffness.ablations import frobenius
from voxprop.studies.stiffness.evidence import (
    COUPLINGS,
    NOTHING,
    Evidence,
    Judge,
    UntestedError,
    on_each,
    scores,
)
from voxprop.studies.stiffness.protocol import scanned
from voxprop.studies.stiffness.published import COUNTS, PAPER, SECONDS

BASELINES = ("porosity", "tpc", "fabric")
DIAGONAL = ("uniaxial", "poisson", "shear")
CNN = "densenet121"
_REPEATS = ("cnn_repeat2", "cnn_repeat3", "cnn_seed2", "cnn_seed3", "cnn_slow", "cnn_fast")
_LEARNT = 0.5  # of the diagonal groups' R², where the paper's CNN has over 0.96
_SPEED_UP = round(SECONDS["solver"] / SECONDS["descriptor"])
_say = Prose(
    __file__, CNN=CNN, COUPLINGS=COUPLINGS, NOTHING=NOTHING, SECONDS=SECONDS, SPEED_UP=_SPEED_UP
)


def _success(on: Evidence, holds: bool, found: str) -> Finding:
    """For a claim that a method succeeds, which a run smaller than the paper's cannot refute."""
    if not holds:
        on.require_size(found)
    return judged(holds, found)


def _topology_wins(on: Evidence) -> Finding:
    methods = ["tda", *BASELINES]
    r2 = on.r2(methods)
    closest = max(BASELINES, key=lambda other: on.test("tda", other).p)
    found = _say("couplings", on=on, methods=methods, pair=("tda", closest))
    holds = r2["tda"] > max(NOTHING, *(r2[m] for m in BASELINES)) and on.better("tda", closest)
    return _success(on, holds, found)


def _direction_is_needed(on: Evidence) -> Finding:
    methods = ["tda_undirected", "tda"]
    found = _say("couplings", on=on, methods=methods, pair=("tda", "tda_undirected"))
    blind = on.r2(methods)["tda_undirected"] < NOTHING
    if blind:
        on.require_size(found)
    return judged(blind and on.better("tda", "tda_undirected"), found)


def _topology_wins_everywhere(on: Evidence) -> Finding:
    others = [*BASELINES, "tda_undirected"]
    family = on.test("tda", others[0]).family
    wanted = [
        (other, target)
        for (dataset, other, target), p in PAPER.tests.items()
        if dataset == on.dataset and other in others and family.significant(p)
    ]
    missed = [case for case in wanted if not on.better("tda", *case)]
    weak = []  # wins of which half the margin is the rival's shortfall from its R² in the paper
    for other, target in (case for case in wanted if case not in missed):
        ours, rival = on.r2(["tda", other], [target]).values()
        published = PAPER.figure(on.dataset, "r2", other, target)
        if published - rival > abs(ours - rival) / 2:
            weak.append((other, target, rival, published))
    found = _say(
        "recurring",
        wanted=len(wanted),
        missed=missed,
        reverse=sum(on.worse("tda", *case) for case in missed),
        weak=weak,
    )
    return _success(on, not missed, found)


def _diagonal_is_easy(on: Evidence) -> Finding:
    r2 = on.r2(["porosity", "tpc", "tda"], DIAGONAL)
    holds, found = np.ptp(list(r2.values())) < NOTHING, f"mean R² is {scores(r2)}"
    return _success(on, holds, found)


def _trainings(on: Evidence) -> list[str]:
    """A method for each training of DenseNet-121 that was scored on the couplings."""
    methods = on.results.params["method"][on.results.job.subject]
    found: dict[bytes, str] = {}  # by the predictions, since two methods can name the same fit
    for method in on.ran([CNN, *methods]):
        table = on.results.predictions.get((on.dataset, method, COUPLINGS))
        if table and _model(methods, method) == _model(methods, CNN):
            found.setdefault(table["predicted"].tobytes(), method)
    return list(found.values())


def _cnn_fails(on: Evidence) -> Finding:
    on.require([CNN, "tda"])
    trainings = _trainings(on)
    median = np.median(list(on.r2(trainings).values()))
    found = _say("every_training", on=on, trainings=trainings, median=median)
    for method in trainings:
        on.require_trained(method, [COUPLINGS], found)
    if blind := median < NOTHING:
        on.require_size(found)
        scored = [m for m in trainings if (on.dataset, m, DIAGONAL[0]) in on.results.predictions]
        if (diagonal := np.median(list(on.r2(scored or [CNN], DIAGONAL).values()))) < _LEARNT:
            raise UntestedError(_say("failed_training", found=found, r2=diagonal))
    return judged(blind and on.better("tda", CNN), found)


def _cnn_leads_the_diagonal(on: Evidence) -> Finding:
    groups = DIAGONAL[:2]
    found = "; ".join(f"on {group}, {on.compared('tda', CNN, group)}" for group in groups)
    on.require_trained(CNN, groups, found)
    holds = all(on.worse("tda", CNN, group) for group in groups)
    return _success(on, holds, found)


def _model(methods: Mapping[str, Any], name: str) -> str:
    return methods[name].get("model") or _model(methods, methods[name]["like"])


def _cnn_fails_however_trained(on: Evidence) -> Finding:
    if not (ran := on.ran(_REPEATS)):
        raise UntestedError("no repeated training was run")
    methods = on.results.params["method"][on.results.job.subject]
    bases = dict.fromkeys(methods[method]["like"] for method in ran)
    dense = [base for base in bases if _model(methods, base) == _model(methods, CNN)]
    first = dense or list(bases)
    trainings = on.ran(first) + [method for method in ran if methods[method]["like"] in first]
    values = on.r2(trainings).values()
    found = _say("repeated", on=on, methods=trainings, r2=values)
    if not dense:
        raise UntestedError(f"only `{first[0]}` was repeated. Its {found}")
    if max(values) >= NOTHING:  # one that succeeds is enough, even if it could be trained on
        return judged(False, found)
    for method in trainings:
        on.require_trained(method, [COUPLINGS], found)
    on.require_size(found)
    settings = [on.results.runs[on.dataset, method]["settings"] for method in trainings]
    for key, name in ("seed", "seed"), ("learning_rate", "learning rate"):
        if len({each.get(key) for each in settings}) < 2:
            raise UntestedError(f"{found}, which all had the same {name}")
    return judged(True, found)


def _boosting_matters_little(on: Evidence) -> Finding:
    if not (ran := on.ran(m for m in PAPER.figures["rtp", "sensitivity"] if m != "tda")):
        raise UntestedError("no variant of CatBoost was run")
    r2 = on.r2([*ran, *BASELINES])
    values, rival = [r2[method] for method in ran], max(BASELINES, key=r2.__getitem__)
    found = _say("boosted", on=on, methods=ran, r2=values, rival=rival, best=r2[rival])
    return _success(on, min(values) > r2[rival], found)


def _descriptor_matters_little(on: Evidence) -> Finding:
    settings = on.results.study.get("scan")
    if not settings or settings["dataset"] != on.dataset:
        raise UntestedError("the scan was not run")
    scan = scanned(on.results)
    spans = pd.DataFrame(scan["trials"]).groupby("part", sort=False).r2.agg(np.ptp)
    holds = spans.max() < NOTHING
    unclear = not holds and (scan["folds"] < 5 or scan["samples"] < COUNTS.get(on.dataset, 0))
    found = _say("scanned", spans=scores(spans.to_dict()), scan=scan, unclear=unclear)
    if unclear:
        raise UntestedError(found)
    on.require_size(found)
    return judged(holds, found)


def _topology_is_cheap(on: Evidence) -> Finding:
    on.require(["tda"], ["full"])
    costs = on.results.costs.set_index(["dataset", "stage", "name"])["median"][on.dataset]
    descriptors = on.results.runs[on.dataset, "tda"]["descriptors"]
    predicted = on.results.predict_seconds(on.dataset, "tda", "full")
    predicted += sum(costs["describe", name] for name in descriptors)
    solved = costs["label", "labels"]
    found = _say("timed", solved=solved, predicted=predicted)
    on.require_size(found)
    return judged(solved / predicted >= _SPEED_UP / 2, found)


def of_the_paper(given: Sequence[Evidence]) -> list[Claim]:
    """Each on the datasets that the paper makes it for."""
    every, scan = list(COUNTS), given[0].results.study.get("scan")
    claims = {
        "topology_wins": (_topology_wins, every),
        "direction_is_needed": (_direction_is_needed, every),
        "topology_wins_everywhere": (_topology_wins_everywhere, every),
        "diagonal_is_easy": (_diagonal_is_easy, every),
        "cnn_fails": (_cnn_fails, every),
        "cnn_leads_the_diagonal": (_cnn_leads_the_diagonal, ["td", "attd"]),
        "cnn_fails_however_trained": (_cnn_fails_however_trained, ["rtp"]),
        "boosting_matters_little": (_boosting_matters_little, ["rtp"]),
        "descriptor_matters_little": (
            _descriptor_matters_little,
            [scan["dataset"] if scan else "td"],
        ),
        "topology_is_cheap": (_topology_is_cheap, ["rtp"]),
    }
    return [_say.claim(name, on_each(judge, given, on)) for name, (judge, on) in claims.items()]


def _wins_on_couplings(on: Evidence, method: str, other: str) -> Finding:
    r2 = on.r2([method, other])
    holds = r2[method] > max(NOTHING, r2[other]) and on.better(method, other)
    found = _say("couplings", on=on, methods=[method, other], pair=(method, other))
    return _success(on, holds, found)


def _voxprop_wins(on: Evidence) -> Finding:
    on.require_coarse()
    groups = list(on.results.study["targets"])
    won = sum(on.better("voxprop", "tda", group) for group in groups)
    return _success(on, won == len(groups), _say("groups_won", on=on, won=won, groups=len(groups)))


def _lowers_the_error(on: Evidence, method: str, others: Sequence[str]) -> Finding:
    methods = [*others, method]
    on.require(methods, ["full"])
    on.require_coarse()
    folds = shared_folds(on.results, on.dataset, methods)
    errors = {m: np.median(frobenius(on.results, on.dataset, m, folds)) for m in methods}
    closest = max(others, key=lambda other: on.test(method, other, "full").p)
    found = _say("lowered", on=on, methods=methods, errors=scores(errors, ".2%"), closest=closest)
    return _success(on, on.better(method, closest, "full"), found)


def of_our_own(given: Sequence[Evidence]) -> list[Claim]:
    """Each on the datasets that were run."""
    claims: dict[str, Judge] = {
        "small_cnn_wins": lambda on: _wins_on_couplings(on, "cnn", "tda"),
        "flips_harm": lambda on: _wins_on_couplings(on, "cnn", "cnn_unsigned"),
        "voxprop_wins": _voxprop_wins,
        "learning_helps": lambda on: _lowers_the_error(on, "voxprop", ["coarse", "coarse_scaled"]),
        "topology_helps": lambda on: _lowers_the_error(on, "with_tda", ["voxprop"]),
    }
    datasets = [each.dataset for each in given]
    return [_say.claim(name, on_each(judge, given, datasets)) for name, judge in claims.items()]
