"""Run folders: a result on disk."""
