"""Finite decision processes: the World type, built-in worlds, samplers and readers."""
