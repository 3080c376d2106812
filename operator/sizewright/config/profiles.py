"""The three profiles. Each gives the keys of the formula their defaults, and none touches a guard."""

LEAN, BALANCED, SAFE = "lean", "balanced", "safe"
PROFILES: dict[str, dict[str, str]] = {
    # Too little memory kills, so only the CPU is lean.
    LEAN: {"cpu-request-percentile": "0.95", "cpu-request-margin-fraction": "0"},
    BALANCED: {},
    SAFE: {
        "cpu-request-percentile": "0.999",
        "cpu-request-margin-fraction": "0.25",
        "mem-request-margin-fraction": "0.3",
    },
}
