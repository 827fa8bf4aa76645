"""Experiments: from a config to results, and from results to a run folder and back."""
