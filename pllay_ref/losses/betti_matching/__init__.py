"""Betti matching: a loss between two images that knows where their features are."""
