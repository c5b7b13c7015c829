"""Which baselines a study asks for. Knowing that loads no model."""

from collections.abc import Iterator

from qrcaudit.classical.catalogue import BASELINES
from qrcaudit.core.errors import InputError
from qrcaudit.core.plan import PRODUCT_STATE
from qrcaudit.core.words import spelled
from qrcaudit.quantum.families import FAMILIES
from qrcaudit.study.file.schema import BaselineTable

CONTROLS = {name: "entanglement" for family in FAMILIES.values() for name in family.controls}
SURROGATES = {name: each for f in FAMILIES.values() for name, each in f.surrogates.items()}
# The standard set, in the order of a cell's arms: the controls follow the linear model.
CLAIM_OF = {
    "linear": BASELINES["linear"].claim,
    **CONTROLS,
    **{name: entry.claim for name, entry in BASELINES.items()},
    **dict.fromkeys(SURROGATES, "beyond-simulation"),
}


def requested(
    tables: dict[str, BaselineTable] | None,
) -> Iterator[tuple[str, BaselineTable, bool]]:
    groups = {"standard": list(CLAIM_OF), "surrogates": list(SURROGATES)}
    named = {spelled(label) for label in tables or {}}
    for label, table in ({"standard": BaselineTable()} if tables is None else tables).items():
        if spelled(label) not in groups:
            yield (spelled(label) if spelled(label) in CLAIM_OF else label), table, False
        elif table != BaselineTable():
            raise InputError(f"baselines.{label} names a whole set, and takes only {{}}.")
        else:
            members = [name for name in groups[spelled(label)] if name not in named]
            named.update(members)
            yield from ((name, table, True) for name in members)
    # The other controls remove interaction too, so alone they would credit it to entanglement.
    if named & CONTROLS.keys() and PRODUCT_STATE not in named:
        yield PRODUCT_STATE, BaselineTable(), True
