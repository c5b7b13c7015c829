"""What a trap is made of, and how it is judged."""

import csv
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from qrcaudit.audit.referee import Audit
from qrcaudit.targets.metrics import METRICS

YES = {"advantage"}
NO = {"no-advantage", "disadvantage", "equivalent-features"}
NOT_YES = {*NO, "unresolved", "inadmissible"}
NOT_WORSE = {"advantage", "no-advantage", "unresolved", "equivalent-features"}
TIE = NOT_YES & NOT_WORSE
WORSE = {"disadvantage"}
ROWS = 2000


@dataclass
class Setup:
    """A trap's folder and generator, and the study that it is building there."""

    folder: Path
    rng: np.random.Generator
    study: dict[str, Any] = field(default_factory=lambda: {"replicates": 5, "quantum": {}})

    def table(self, x: Any, y: Any, q: Any = None, group: Any = None, **data: Any) -> None:
        """Inputs, labels, and perhaps measured features and groups, as the study's data."""
        labels = np.asarray(y)
        columns = {
            "label": labels
            if labels.dtype.kind == "f" and (labels % 1).any()
            else labels.astype(int)
        }
        for letter, block in (("x", x), ("q", q)):
            if block is not None:
                columns |= {f"{letter}{k}": column for k, column in enumerate(block.T)}
        roles: dict[str, Any] = {"label": "label", "inputs": "x*"}
        if q is not None:
            roles["features"] = "q*"
        if group is not None:
            columns["subject"], roles["group"] = group, "subject"
        path = self.folder / "table.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            rows = zip(*(column.tolist() for column in columns.values()), strict=True)
            csv.writer(file).writerows([list(columns), *rows])
        sizes = {"train": 500, "validation": 200, "test": 1300} if len(labels) == ROWS else {}
        self.study["data"] = {"path": str(path), **roles, **sizes, **data}

    def series(self, x: Any, y: Any, q: Any, group: Any = None, horizon: int = 0) -> None:
        """Consecutive steps. With a horizon the label is an input too, and `x` may be None."""
        self.table(x, y, q, group, series=True)
        if horizon:
            inputs = ["label", *["x*"] * (x is not None)]
            self.study["data"] |= {"horizon": horizon, "inputs": inputs}
        self.study["budget"] = {"trials": 4}  # half the usual: a series costs several tables

    def circuit(self, qubits: int, gates: list[str], **params: Any) -> None:
        """OpenQASM statements as the reservoir. Its inputs are a0, a1 and so on, one a qubit."""
        lines = ["OPENQASM 3.0", 'include "stdgates.inc"']
        lines += [*(f"input float[64] a{k}" for k in range(qubits)), f"qubit[{qubits}] q", *gates]
        path = self.folder / "circuit.qasm"
        path.write_text(";\n".join([*lines, ""]), "utf-8")
        self.study["quantum"] = {"model": str(path), "params": params}


Right = dict[str, set[str]]  # by claim, the verdicts that are not wrong
Trap = Callable[[Setup], Right]
TRAPS: dict[str, Trap] = {}


def trap(make: Trap) -> Trap:
    name = make.__name__.replace("_", "-")
    if TRAPS.setdefault(name, make) is not make:
        raise ValueError(f"two traps are named {name}")
    return make


def product_features(angles: Any) -> Any:
    """What qubits that never meet give for Z and ZZ, after a rotation by each angle."""
    z = np.cos(angles)
    pairs = [z[:, i] * z[:, j] for i, j in combinations(range(z.shape[1]), 2)]
    return np.column_stack([z, *pairs])


def faults(audit: Audit, right: Right) -> list[str]:
    """Wrong verdicts, and untrue sentences, which every trap looks for."""
    answers = {answer.claim: answer for answer in audit.ladder}
    found = [
        f"{claim} is {answers[claim].verdict}: {answers[claim].detail}"
        for claim, allowed in right.items()
        if answers[claim].verdict not in allowed
    ]
    if audit.missing:
        found.append(f"{audit.missing} tasks failed")
    for claim in audit.claims:
        bounds = [x for each in (claim, *claim.gains) for x in (each.lower, each.upper)]
        if any(METRICS[claim.metric].extent < abs(bound) < math.inf for bound in bounds):
            found.append(f"a bound on {claim.claim} lies outside the metric's range")
    qubits = audit.plan.cells[0].qubits or math.inf
    cones = (re.search(r"cone of at most (\d+)", notice.text) for notice in audit.notices)
    if any(cone and int(cone[1]) > qubits for cone in cones):
        found.append("a light cone is wider than the register")
    return found
