"""Public libraries as backends. `python -m tests.field` checks them and writes their page."""

import os

# POT would import each framework that is installed.
os.environ.setdefault("POT_BACKEND_DISABLE_TENSORFLOW", "1")
os.environ.setdefault("POT_BACKEND_DISABLE_JAX", "1")
