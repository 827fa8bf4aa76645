"""Sources of prices. Each gives a `Prices`."""
