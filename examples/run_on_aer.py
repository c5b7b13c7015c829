"""Run a manifest's circuits with Aer as the device: python run_on_aer.py DIR

For hardware, replace the sampler, and transpile each circuit for its backend.
"""

import json
import sys
from pathlib import Path

import numpy as np
from qiskit import qasm3, transpile
from qiskit_aer.primitives import SamplerV2

folder = Path(sys.argv[1])
sampler = SamplerV2()
for run in json.loads((folder / "manifest.json").read_text())["runs"]:
    angles = np.loadtxt(folder / run["angles"], delimiter=",", skiprows=1, ndmin=2)[:, 1:]
    for entry in run["circuits"]:
        circuit = qasm3.load(folder / entry["qasm"])
        # Aer 0.18 silently ignores the angles that are bound to gates such as cry.
        circuit = transpile(circuit, basis_gates=["u", "cx"], optimization_level=0)
        bits = sampler.run([(circuit, angles)], shots=run["shots"] or 1024).result()[0].data.c
        counts = [bits.get_counts(row) for row in range(len(angles))]
        (folder / entry["counts"]).write_text(json.dumps(counts))
