"""The engines of the Ising reservoir."""

from typing import Any, ClassVar

from qrcaudit.quantum.engine import Estimate
from qrcaudit.quantum.select import Chooser, Kind


class IsingEngines(Chooser):
    package = "qrcaudit.quantum.ising.engines"
    engines: ClassVar = {
        "product": "product:Product",
        "statevector": "statevector:StateVector",
        "diagonalization": "diagonalization:Diagonalization",
        "free-fermion": "free_fermion:FreeFermion",
        "heisenberg": "heisenberg:Heisenberg",
        "light-cone": "light_cone:LightCone",
        "density-matrix": "density_matrix:DensityMatrix",
        "trajectories": "trajectories:Trajectories",
        "mps": "mps:MatrixProductState",
        "pauli-propagation": "pauli_propagation:PauliPropagation",
        "mean-field": "mean_field:MeanField",
    }

    def reading(self, kind: Kind, problem: Any, options: dict[str, Any], shots: int) -> Estimate:
        if problem.bases is None:
            return Estimate(0, 16.0 * len(problem.paulis), 0)
        settings = len(problem.bases)
        if problem.shots:
            bits = float(settings * shots * problem.qubits)
            return Estimate(0, 3 * bits, bits * (2e-9 if problem.noise.in_readout else 5e-10))
        size = 2.0**problem.qubits
        return Estimate(0, 16 * size * (settings + 1), settings * (5e-9 * size + 1e-9 * shots))
