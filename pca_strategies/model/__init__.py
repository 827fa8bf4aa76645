"""The rolling factor model: arrays in, arrays out."""
