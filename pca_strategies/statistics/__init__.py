"""Performance, and how much of it may be luck. Arrays in, figures out."""
