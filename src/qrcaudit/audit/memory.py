"""A reservoir with memory: what measuring it would cost, and what its diagnostics say."""

from qrcaudit.audit.analysis import Analysis, Context, Row

FORGOTTEN = 1e-3  # of the features' spread
_DEAD = 1e-3  # of their early spread


def cost_analyses(context: Context) -> list[Analysis]:
    cells = [cell for cell in context.evidence.plan.cells if "device" in cell.settings]
    if not cells:
        return []
    rows = [
        {
            "dataset": cell.dataset,
            "cell": cell.label,
            **{key: device[key] for key in ("scheme", "exact", "length", "shots")},
            "rewind_by": device["rewind"],
            **device["steps"],
        }
        for cell in cells
        for device in [cell.settings["device"]]
    ]
    ideal = next((row for row in rows if row["exact"] and row["scheme"] == "restart"), None)
    first = ideal or rows[0]
    summary = (
        "A measurement disturbs the state that holds the memory. So for each step that it reads, a "
        "device must restart the series, or rewind it by some steps, or else measure weakly as it "
        "goes (online). Each node and each basis needs its own shots, and tuning costs more."
    )
    headline = (
        f"Measuring the reservoir ({first['scheme']}) would take a device "
        f"{first[first['scheme']]:.1e} steps, for {first['shots']:,} shots at each of the "
        f"{first['length']:,} steps of the series."
    )
    if ideal:
        headline = (
            "The exact features are those of endless shots that never disturb the state. To come "
            f"near them with {ideal['shots']:,} shots, a device that restarts would run "
            f"{ideal['restart']:.1e} steps to read these {ideal['length']:,}."
        )
    title = "What measurement would cost"
    return [Analysis("measurement", title, [summary], {"device_steps": rows}, headline=headline)]


def memory_diagnostics(tables: dict[str, list[Row]], washout: int) -> Analysis:
    places = dict.fromkeys((row["dataset"], row["cell"]) for row in tables["recall"])
    rows = []
    for place in places:
        forgetting, signal, recall = (
            [row for row in tables[name] if (row["dataset"], row["cell"]) == place]
            for name in ("forgetting", "signal", "recall")
        )
        spreads = [row["spread"] for row in signal]
        least = FORGOTTEN * max(spreads) + 1e-12
        last = max((row["step"] for row in forgetting if row["distance"] > least), default=0)
        rows.append(
            {
                "dataset": place[0],
                "cell": place[1],
                "forgets_after": last if last < 0.9 * len(forgetting) else None,
                "signal_dies": spreads[-1] <= _DEAD * max(spreads) + 1e-12,
                **{kind: sum(row[kind] for row in recall) for kind in ("linear", "quadratic")},
            }
        )
    troubles = []
    if lasting := sum(row["forgets_after"] is None for row in rows):
        troubles.append(
            f"{_where(lasting, rows)} reservoir still shows how it started after "
            f"{len(forgetting)} steps, so a washout may not remove that."
        )
    if slow := sum((row["forgets_after"] or 0) > washout for row in rows):
        troubles.append(
            f"{_where(slow, rows)} reservoir takes longer to forget its start than the washout of "
            f"{washout:,} steps. Raise washout under [data]."
        )
    if dead := sum(row["signal_dies"] for row in rows):
        troubles.append(
            f"{_where(dead, rows)} reservoir's signal dies: its features stop responding to the "
            "inputs."
        )
    summary = (
        "These describe the reservoir that the first replicate chose, driven by independent random "
        "inputs with the spread of the study's own."
    )
    return Analysis(
        "memory",
        "Why: the reservoir's memory",
        [summary, *troubles],
        {**tables, "memory_summary": rows},
        headline=" ".join(troubles) or None,
    )


def _where(count: int, rows: list[Row]) -> str:
    return "The" if count == len(rows) else f"In {count} of {len(rows)} cells the"
