"""Passes over whole games, in steps small enough to run beside live traffic."""
