"""What the networks see: a frame as 28×28 cells, or a window as 36 features of each slice."""

from pdedge_device.errors import InputError

FULL_FRAME = (440, 570)  # the Lanczos paper's, in rows and columns
SIDE = 28
SLICE_LENGTHS = (200, 400, 600, 800)
PERCENTILES = (0, 1, 10, 25, 50, 75, 90, 99, 100)
FEATURE_NAMES = (
    *("mean", "largest_magnitude", "standard_deviation", "peak_factor", "skewness", "kurtosis"),
    *(f"percentile_{percentile}" for percentile in PERCENTILES),
    *(f"centred_percentile_{percentile}" for percentile in PERCENTILES),
    *("highest_peak", "lowest_peak"),
    *("mean_width", "largest_width", "smallest_width"),
    *("mean_prominence", "largest_prominence", "smallest_prominence"),
    *("psd_peak", "psd_mean", "psd_energy", "psd_entropy"),
)


def check_slice_length(length: int) -> None:
    if length not in SLICE_LENGTHS:
        raise InputError(f"expected a slice length among {', '.join(map(str, SLICE_LENGTHS))}; found {length}")
