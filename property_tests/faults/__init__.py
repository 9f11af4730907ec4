"""Plants faults in a copy of the package, to show that the property tests can fail."""
