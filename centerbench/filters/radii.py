"""The radii of a centerline, measured in the image at even steps along its branches."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse.csgraph import dijkstra

from centerbench.core import Array, Centerline, InputError, Volume
from centerbench.filters.discs import (
    LOG_BLUR,
    LOG_CONTRAST,
    LOG_RADIUS,
    VOXEL_BLUR,
    WIDE,
    SectionImage,
    disc_table,
    fit_discs,
    half_widths,
    ring_profiles,
)
from centerbench.filters.sections import STEP, Sections
from centerbench.geometry.paths import weighted_links
from centerbench.geometry.units import scaled, unit_factor

TRUST = 3.0
"""The factor by which the radii that a graph already has may be wrong."""
SURVEYED = 400
"""How many sections, at most, serve to estimate the usual contrast and the blur."""
CONTRAST_DEVIATION, BLUR_DEVIATION, FIXED = 0.3, 0.2, 1e-4
"""How far a section's logarithms are expected to lie from the usual ones. A known blur is fixed."""
FIRST_BLUR, LEAST_BLUR = 0.8, 0.45
"""Where an estimate starts, and its least value: an uneven background makes thin vessels seem too sharp."""
FIRST_DEVIATIONS = np.array([1.0, 0.5])
"""How far the usual logarithms may lie from their first guesses. It matters only if all vessels are thin."""
MOST_ROUNDS = 8


def measure_radii(centerline: Centerline, image: Volume, blur: float | None = None) -> Centerline:
    """Give a centerline the radii that the image shows, by fitting a blurred disc to its cross-sections.

    Parameters
    ----------
    centerline
        A graph whose nodes lie within about a voxel of the vessels' axes. Only its radii change. Those that
        it has are taken to be right within a factor of 3, and stay where nothing can be measured.
    image
        The image in which the graph was found, with `dark` set if its vessels are dark and the graph has no
        `polarity` to say so.
    blur
        The σ of the image's Gaussian blur, in units of the smallest voxel size, without the averaging over a
        voxel. By default it is estimated from the vessels.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy.ndimage import gaussian_filter
    >>> from centerbench import Centerline, Volume, filters
    >>> x, y, z = np.indices((31, 31, 30))
    >>> image = Volume(gaussian_filter(1.0 * (np.hypot(x - 15, y - 15) < 4.4), 1.5))
    >>> filters.measure_radii(Centerline([[15, 15, 0], [15, 15, 29]], [[0, 1]]), image).radii.round(1)
    array([4.4, 4.4])
    """
    if blur is not None and not 0 <= blur < np.inf:
        raise InputError(f"blur must be 0 or more, not {blur}: leave it out to have it estimated")
    if not centerline.edge_lengths.any():
        return centerline
    if centerline.polarity:
        image = replace(image, dark=centerline.polarity == "dark")
    to_image = unit_factor(centerline.unit, image.unit) / image.spacing.min()
    sections = Sections.along(
        scaled(centerline, to_image, to_image), image.spacing.max() / image.spacing.min()
    )
    if image.array.flags.f_contiguous:  # spares a copy
        image = replace(image, array=image.array.T, affine=image.affine[:, [2, 1, 0, 3]])
    given = np.zeros(len(centerline.points)) if centerline.radii is None else centerline.radii * to_image
    radii = _trusted(sections, *_fitted(sections, sections.from_nodes(given), image, blur))
    radii = sections.at_nodes(radii, len(given))
    if np.isnan(radii).all():
        return centerline
    radii = _along_graph(centerline, radii)
    fallback = np.nanmedian(radii) if centerline.radii is None else given
    return replace(centerline, radii=np.where(radii > given / TRUST - 1, radii, fallback) / to_image)


def _fitted(sections: Sections, given: Array, image: Volume, blur: float | None) -> tuple[Array, Array]:
    """Each section's radius or NaN, and whether it is clear of ends. A `given` radius of 0 is unknown."""
    voxels, frames = SectionImage.of(image), sections.frames()
    centres = image.grid.to_index(sections.points * image.spacing.min())
    repeats = (np.abs(frames[:, 2] @ voxels.axes).max(axis=1) / STEP).clip(1)
    profiles = ring_profiles(voxels, centres, frames)

    def widths_over(least: Array) -> Array:
        widths = half_widths(profiles, sections.branch, repeats, least)
        widths[(given > 0) & (widths > TRUST * (given + 1))] = np.nan
        return sections.running_median(widths, 3)

    widths = widths_over(given / TRUST - 1)
    clear = sections.clear_of_ends(widths)
    candidates = np.flatnonzero(clear if clear.sum() >= 20 else np.isfinite(widths))
    some = candidates[:: len(candidates) // SURVEYED + 1]
    fit = partial(fit_discs, voxels, disc_table())
    usual = _usual_contrast_and_blur(partial(fit, centres[some], frames[some], widths[some]), blur)
    deviations = np.array([CONTRAST_DEVIATION, FIXED])
    discs, _ = fit(centres, frames, widths, usual, deviations)
    # Where no disc fits a whole stretch, the step may have been noise inside a wide vessel.
    again = np.isnan(sections.running_median(discs[:, LOG_RADIUS], 5))
    wider = widths_over(np.where(again, 2 * widths, np.inf))
    discs[again] = fit(centres[again], frames[again], wider[again], usual, deviations)[0]
    radii = np.exp(discs[:, LOG_RADIUS])
    radii[(radii > WIDE) & (discs[:, LOG_CONTRAST] < usual[0] - np.log(3))] = np.nan  # an organ is dim
    return radii, sections.clear_of_ends(np.where(again & np.isfinite(radii), wider, widths))


def _usual_contrast_and_blur(fit: Callable[[Array, Array], tuple[Array, Array]], blur: float | None) -> Array:
    """The logarithms of the contrast and the blur that explain the sections best, by Newton's method."""
    first = np.array([np.nan, np.log(np.hypot(FIRST_BLUR if blur is None else blur, VOXEL_BLUR))])
    deviations = np.array([CONTRAST_DEVIATION, BLUR_DEVIATION if blur is None else FIXED])
    contrasts = fit(first, np.array([FIRST_DEVIATIONS[0], deviations[1]]))[0][:, LOG_CONTRAST]
    if np.isnan(contrasts).all():
        return first
    first[0] = np.nanmedian(contrasts)
    usual, least = first.copy(), np.log(np.hypot(LEAST_BLUR, VOXEL_BLUR))
    # All below is in units of the deviations.
    prior = (deviations / FIRST_DEVIATIONS) ** 2 if blur is None else np.array([CONTRAST_DEVIATION**2, 1e9])
    for _ in range(MOST_ROUNDS):
        discs, covariances = fit(usual, deviations)
        # Each section moves part of the way to its own values, and the farther the more it knows.
        pulls = (discs[:, [LOG_CONTRAST, LOG_BLUR]] - usual) / deviations
        pulls /= np.linalg.norm(pulls, axis=1, keepdims=True).clip(1)
        pull = np.nansum(pulls, axis=0) + prior * (first - usual) / deviations
        known = np.nansum(np.eye(2) - covariances / np.outer(deviations, deviations), axis=0) + np.diag(prior)
        change = np.linalg.solve(known, pull)
        if blur is None and change[1] < (lowest := (least - usual[1]) / deviations[1]):
            change = np.array([(pull[0] - known[0, 1] * lowest) / known[0, 0], lowest])
        usual += deviations * change / max(1, np.abs(change).max() / 2)
        if np.abs(change).max() < 0.04:
            break
    return usual


def _trusted(sections: Sections, radii: Array, clear: Array) -> Array:
    """The radii smoothed along each branch, with NaN for those that are not to be believed."""
    measured_length = STEP * np.bincount(sections.branch, np.isfinite(radii))[sections.branch]
    found = radii < 4 * measured_length  # a vessel is no thin slice
    best = found & clear
    kept = np.where(np.isin(sections.branch, sections.branch[best]), best, found)
    return np.where(kept, sections.running_median(np.where(kept, radii, np.nan), 2), np.nan)


def _along_graph(centerline: Centerline, radii: Array) -> Array:
    """The radii, with each NaN replaced by the nearest value along the graph, if there is one."""
    known = np.flatnonzero(np.isfinite(radii))
    nearest = dijkstra(weighted_links(centerline), indices=known, min_only=True, return_predecessors=True)[2]
    return np.where(nearest >= 0, radii[nearest.clip(0)], np.nan)
