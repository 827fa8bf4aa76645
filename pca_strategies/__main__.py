"""`python -m pca_strategies` is the same as the `pca-strategies` command."""

from .cli import main

main()
