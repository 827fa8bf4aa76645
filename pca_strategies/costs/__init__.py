"""What trading and holding cost. Each cost has a name, and gives money for each symbol."""
