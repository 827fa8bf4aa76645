"""The risk model, its estimators, and the calibration of its forecasts."""
