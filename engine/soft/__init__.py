"""Soft bodies: elastic solids from any surface mesh."""
