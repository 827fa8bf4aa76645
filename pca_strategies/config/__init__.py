"""Settings, and the YAML files that hold them. Loads no numerical library, so mistakes are answered at once."""
