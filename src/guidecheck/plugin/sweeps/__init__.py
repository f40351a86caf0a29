"""Reports the nodes of sweeps: in the record while they run, in JUnit, and in the recap."""
