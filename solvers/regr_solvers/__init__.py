"""0-1 programs: arrays in, arrays out."""
