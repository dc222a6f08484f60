"""Jointed bodies made from a skeleton."""
