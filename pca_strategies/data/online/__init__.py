"""Yahoo Finance and FRED, through a cache that processes can share."""
