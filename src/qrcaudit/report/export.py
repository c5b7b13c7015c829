"""An audit as tidy tables: one observation a row."""

from qrcaudit.audit.analysis import Row
from qrcaudit.audit.referee import Audit
from qrcaudit.core.fitting import without
from qrcaudit.core.keys import plain


def tidy_tables(audit: Audit) -> dict[str, list[Row]]:
    axes = {(cell.dataset, cell.label): cell.axes for cell in audit.plan.cells}

    def placed(row: Row) -> Row:
        """The row, with each axis of the grid as a column of its own."""
        own = axes[row["dataset"], row["cell"]]
        return {**row, **{f"grid_{name}": value for name, value in own.items()}}

    claims = [
        {
            **without(plain(found), "calibrated", "gains", "needed", "appeal"),
            "policy": audit.rule.policy,
            **{f"calibrated_{name}": value for name, value in plain(found.calibrated).items()},
            "needed_replicates": found.needed and found.needed.replicates,
            "needed_rows": found.needed and found.needed.rows,
        }
        for found in audit.claims
    ]
    gains = [
        {"claim": f.claim, "dataset": f.dataset, "cell": f.cell, "metric": f.metric, **plain(gain)}
        for f in audit.claims
        for gain in f.gains
    ]
    scores = [without(plain(score), "replicates") for score in audit.scores]
    replicates = [
        {**without(row, "mean", "sd"), "replicate": replicate, "score": value}
        for row, score in zip(scores, audit.scores, strict=True)
        for replicate, value in enumerate(score.replicates)
    ]
    tuning = [
        {**without(plain(tuning), "cost"), **(plain(tuning.cost) if tuning.cost else {})}
        for tuning in audit.tunings
    ]
    main = {
        "claims": claims,
        "gains": gains,
        "scores": scores,
        "replicates": replicates,
        "tuning": tuning,
    }
    tables = {name: list(map(placed, rows)) for name, rows in main.items()}
    appeals = [
        {
            "claim": f.claim,
            "dataset": f.dataset,
            "cell": f.cell,
            "metric": f.metric,
            **plain(f.appeal),
        }
        for f in audit.claims
        if f.appeal
    ]
    tables["appeals"] = list(map(placed, appeals))
    tables["violations"] = audit.violations
    for analysis in audit.analyses:
        tables.update(analysis.tables)
    return {name: rows for name, rows in tables.items() if rows}
