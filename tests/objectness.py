"""Frangi's vesselness by SimpleITK, for tests and benchmarks."""

import numpy as np
import SimpleITK as sitk


def objectness(array, spacing, scales, c):
    image = sitk.GetImageFromArray(np.asarray(array, np.float32))
    image.SetSpacing([float(side) for side in spacing[::-1]])
    best = np.zeros(array.shape, np.float32)
    for scale in scales:
        smoothed = sitk.SmoothingRecursiveGaussian(image, scale) * scale**2
        response = sitk.ObjectnessMeasure(smoothed, 0.5, 0.5, c, scaleObjectnessMeasure=False)
        np.maximum(best, sitk.GetArrayViewFromImage(response), out=best)
    return best
