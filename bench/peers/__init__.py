"""The Python peers. They run in an environment of their own, one process for each engine."""
