"""UCapsNet: a U-Net with capsules at its bottom, which classifies each pixel's colour."""
