"""From a config to a judged result: plan, run, summary and verdict; and the audit, the orders and comparisons."""
