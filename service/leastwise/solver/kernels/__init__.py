"""The loops that Numba compiles. They check no bounds, so their callers must get the shapes right."""
