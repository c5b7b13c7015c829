"""What all reservoirs of qubits share: encodings, observables, noise and shots."""
