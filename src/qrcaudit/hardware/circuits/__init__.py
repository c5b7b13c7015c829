"""OpenQASM, Qiskit and PennyLane circuits, read as one form."""
