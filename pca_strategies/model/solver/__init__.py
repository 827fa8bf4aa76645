"""The largest eigenpairs of a window of returns, fast and checked."""
