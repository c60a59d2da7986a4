"""A simulator of the parts of Oracle that change data capture meets; see docs/simulator.md."""
