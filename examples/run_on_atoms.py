"""Run a Rydberg study's analog programs on Braket's simulator: python run_on_atoms.py DIR

For Aquila, replace the device with its AwsDevice, run `program.discretize(device)`, leave out
`steps`, and take more shots than the study's, since those with an empty site are dropped.
"""

import json
import sys
from pathlib import Path

from braket.ahs.analog_hamiltonian_simulation import AnalogHamiltonianSimulation
from braket.devices import LocalSimulator
from braket.ir.ahs import Program

folder = Path(sys.argv[1])
device = LocalSimulator("braket_ahs")
for run in json.loads((folder / "manifest.json").read_text())["runs"]:
    lines = (folder / run["angles"]).read_text().splitlines()[1:]
    for entry in run["circuits"]:
        template, results = json.loads((folder / entry["program"]).read_text()), []
        steps = 2 + round(80 * entry["time"])  # raise this for strong fields or close atoms
        for line in lines:
            template["hamiltonian"]["localDetuning"][0]["magnitude"]["pattern"] = line.split(",")[
                1:
            ]
            program = AnalogHamiltonianSimulation.from_ir(Program.parse_obj(template))
            shots = (
                device.run(program, shots=run["shots"] or 1000, steps=steps).result().measurements
            )
            shots = [shot for shot in shots if shot.status.value == "Success"]
            results.append(
                {
                    "pre_sequence": [shot.pre_sequence.tolist() for shot in shots],
                    "post_sequence": [shot.post_sequence.tolist() for shot in shots],
                }
            )
        (folder / entry["counts"]).write_text(json.dumps(results))
