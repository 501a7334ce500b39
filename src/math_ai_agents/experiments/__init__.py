"""Seeds, many runs, intervals, and scoring against exact values."""
