"""Hypothesis profiles for both test folders. `--hypothesis-profile thorough` picks the long one."""

from hypothesis import HealthCheck, settings

if settings.get_current_profile_name() in ("default", "ci"):
    # A kernel's first call compiles it, so no example can be timed.
    settings.register_profile(
        "quick",
        max_examples=60,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    )
    settings.register_profile(
        "thorough", settings.get_profile("quick"), max_examples=2000, derandomize=False
    )
    settings.load_profile("quick")
