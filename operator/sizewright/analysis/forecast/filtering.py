"""Take the noise out of a daily profile with a Wiener filter."""

import numpy as np
from scipy import fft

from sizewright.analysis.forecast.arrays import Floats

MEDIAN_VARIANCE_OVER_MEAN = np.pi / 2
BAND = np.full(9, 1 / 9)
# A harmonic this far above its band's mean power is a line, such as an hourly job's, and is judged alone.
LINE_OVER_BAND = 3.0


def fft_filter(profile: Floats, days: Floats) -> Floats:
    """Shrink each harmonic of the days' median `profile` by the share of it that their disagreement explains."""
    if len(days) < 2 or len(profile) < 2 * len(BAND):
        return profile
    spectrum = fft.rfft(profile)
    power = np.abs(spectrum) ** 2
    power[0] = 0.0
    signal = np.maximum(np.convolve(power, BAND, "same"), power / LINE_OVER_BAND)
    scatter = (np.abs(fft.rfft(days - profile)) ** 2).sum(axis=0) / (len(days) * (len(days) - 1))
    noise = MEDIAN_VARIANCE_OVER_MEAN * np.convolve(scatter, BAND, "same")
    gain = np.maximum(signal - noise, 0.0) / np.maximum(signal, np.finfo(np.float64).tiny)
    gain[0] = 1.0
    # Sharp edges ring; the profile's own range is the limit.
    filtered: Floats = np.clip(fft.irfft(spectrum * gain, len(profile)), profile.min(), profile.max())
    return filtered
