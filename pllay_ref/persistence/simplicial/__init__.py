"""Persistence on a complex whose simplices are listed."""
