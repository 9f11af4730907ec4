"""The other end of `pllay check --command`: files that a backend copies, and we never import."""
