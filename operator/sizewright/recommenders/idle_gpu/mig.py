"""The MIG profiles of NVIDIA's cards."""

import re

from sizewright.base.units import GIB

# By a pattern of the model's name: the slices of the whole card, and the smaller profiles from the least.
_PROFILES = {
    r"A100.*40GB": (7, "1g.5gb 1g.10gb 2g.10gb 3g.20gb 4g.20gb"),
    r"H200": (7, "1g.18gb 1g.35gb 2g.35gb 3g.71gb 4g.71gb"),
    r"A100.*80GB|H100(?! NVL)": (7, "1g.10gb 1g.20gb 2g.20gb 3g.40gb 4g.40gb"),
    r"B200": (7, "1g.23gb 1g.45gb 2g.45gb 3g.90gb 4g.90gb"),
    r"A30\b": (4, "1g.6gb 2g.12gb"),
}
# A profile has less memory than its name says.
_USABLE = 0.88


def covering_profile(model: str, peak_share: float, memory_bytes: float) -> str | None:
    slices, names = next((one for pattern, one in _PROFILES.items() if re.search(rf"\b(?:{pattern})", model)), (1, ""))
    for name in names.split():
        own, size = map(int, re.findall(r"\d+", name))
        if peak_share <= own / slices and memory_bytes <= size * _USABLE * GIB:
            return name
    return None
