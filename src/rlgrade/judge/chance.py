"""Tests of sampled values. Each rests on a tail bound that holds at any sample size, not on a normal approximation."""

from itertools import combinations_with_replacement

import numpy as np

# Each is minus the log of the chance that one comparison fails honest samples, on one side.
SURPRISE = 32
ECHO_SURPRISE = 36
MEAN_SURPRISE = 24
REPEAT_SURPRISE = 22


def implausible(total: float, trials: float, chance: float, surprise: float = SURPRISE) -> bool:
    """Return whether `total` is too far from `trials * chance` to be luck, by Chernoff's bound.

    `total` is a sum of `trials` independent values in [0, 1] that each have the mean `chance`. The test is trials *
    KL(total / trials || chance) > surprise, which honest samples fail with a probability of at most exp(-surprise) on
    each side.
    """
    if trials == 0:
        return False
    # Float32 draws come in steps of about 1e-7, so no sampler has a chance of exactly 0 or 1.
    chance = min(max(chance, 1e-6), 1 - 1e-6)
    share = min(max(total / trials, 0), 1)
    pairs = ((share, chance), (1 - share, 1 - chance))
    divergence = sum(seen * np.log(seen / expected) for seen, expected in pairs if seen > 0)
    return bool(trials * divergence > surprise)


def echo(rows: np.ndarray) -> tuple[int, int, int, float] | None:
    """Return the strongest dependence between draws as (row, other row, shift in columns, correlation), or None.

    Each entry is a yes-or-no draw minus its chance, or 0 where nothing was drawn. If the draws are independent, the
    products of two rows at any shift form a martingale, and Azuma's inequality bounds their sum.
    """
    count = rows.shape[1]
    # The FFT gives the sums at every shift at once. Padding to a power of two of at least 2 * count stops wrapping.
    size = 1 << (2 * count - 1).bit_length()
    spectra = np.fft.rfft(rows, size)
    best = None
    strongest = np.abs(rows).max() * np.sqrt(ECHO_SURPRISE * count / 2)
    for one, other in combinations_with_replacement(range(len(rows)), 2):
        sums = np.fft.irfft(spectra[one].conj() * spectra[other], size)
        if one == other:
            sums[0] = 0  # Without a shift, a row always agrees with itself.
        index = int(np.abs(sums).argmax())
        if abs(sums[index]) > strongest:
            strongest = abs(sums[index])
            shift = index if index < count else index - size
            correlation = float(sums[index] / np.sqrt((rows[one] ** 2).sum() * (rows[other] ** 2).sum()))
            best = one, other, shift, correlation
    return best


def margin(variance: np.ndarray, reach: np.ndarray, count: int) -> np.ndarray:
    """Return how far the mean of `count` honest draws may lie from the true mean, by Bernstein's bound.

    Each draw has this `variance`, and is no further than `reach` from the true mean.
    """
    return np.asarray(np.sqrt(2 * variance * MEAN_SURPRISE / count) + 2 * reach * MEAN_SURPRISE / (3 * count))
