"""Run circuits written with --dialect braket on Braket's simulator: python run_on_braket.py DIR

For hardware, replace the device with an AwsDevice.
"""

import csv
import json
import sys
from pathlib import Path

from braket.devices import LocalSimulator
from braket.ir.openqasm import Program

folder = Path(sys.argv[1])
device = LocalSimulator()
for run in json.loads((folder / "manifest.json").read_text())["runs"]:
    rows = list(csv.DictReader((folder / run["angles"]).read_text().splitlines()))
    for entry in run["circuits"]:
        source, results = (folder / entry["qasm"]).read_text(), []
        for row in rows:
            inputs = {name: float(angle) for name, angle in row.items() if name != "id"}
            task = device.run(Program(source=source, inputs=inputs), shots=run["shots"] or 1024)
            result = task.result()
            # These two names mark the counts as Braket's, so the study needs no bit_order.
            results.append(
                {
                    "measuredQubits": result.measured_qubits,
                    "measurementCounts": result.measurement_counts,
                }
            )
        (folder / entry["counts"]).write_text(json.dumps(results))
