"""What can be seen on each bar: the recent past, and which symbols are eligible."""
