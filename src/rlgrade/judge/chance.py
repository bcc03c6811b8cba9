"""Tests of sampled values. Each rests on a tail bound that holds at any sample size, not on a normal approximation."""

from itertools import combinations_with_replacement

import numpy as np

# Each is minus the log of the chance that one comparison fails honest samples, on one side.
SURPRISE = 32
ECHO_SURPRISE = 36
MEAN_SURPRISE = 24
REPEAT_SURPRISE = 22


def implausible(total: float, trials: float, chance: float, surprise: float = SURPRISE) -> bool:
    """Chernoff's bound, for a sum of independent values in [0, 1] that each have the mean `chance`."""
    if trials == 0:
        return False
    # Float32 draws come in steps of about 1e-7, so no sampler has a chance of exactly 0 or 1.
    chance, share = min(max(chance, 1e-6), 1 - 1e-6), min(max(total / trials, 0), 1)
    pairs = ((share, chance), (1 - share, 1 - chance))
    return bool(trials * sum(seen * np.log(seen / expected) for seen, expected in pairs if seen > 0) > surprise)


def echo(rows: np.ndarray) -> tuple[int, int, int, float] | None:
    """The strongest dependence between draws, as (row, other row, shift in columns, correlation), if there is one.

    Each entry is a yes-or-no draw minus its chance, or 0 where nothing was drawn. If the draws are independent, the
    products of two rows at any shift form a martingale, and Azuma's inequality bounds their sum.
    """
    count = rows.shape[1]
    size = 1 << (2 * count - 1).bit_length()
    spectra, best = np.fft.rfft(rows, size), None
    strongest = np.abs(rows).max() * np.sqrt(ECHO_SURPRISE * count / 2)
    for one, other in combinations_with_replacement(range(len(rows)), 2):
        sums = np.fft.irfft(spectra[one].conj() * spectra[other], size)
        sums[0] *= one != other
        index = int(np.abs(sums).argmax())
        if abs(sums[index]) > strongest:
            strongest, shift = abs(sums[index]), index if index < count else index - size
            best = one, other, shift, float(sums[index] / np.sqrt((rows[one] ** 2).sum() * (rows[other] ** 2).sum()))
    return best


def margin(variance: np.ndarray, reach: np.ndarray, count: int) -> np.ndarray:
    """Bernstein's bound on how far a mean of `count` draws strays, if none is further than `reach` from the truth."""
    return np.asarray(np.sqrt(2 * variance * MEAN_SURPRISE / count) + 2 * reach * MEAN_SURPRISE / (3 * count))
