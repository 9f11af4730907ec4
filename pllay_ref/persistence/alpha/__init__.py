"""Persistence of the Čech filtration, on the Delaunay triangulation."""
