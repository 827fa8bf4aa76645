"""The factor study: the model on any table of series, with no trading."""
