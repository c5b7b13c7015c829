"""What a device's maker or a lab says of its qubits."""
