"""Persistence of images."""
