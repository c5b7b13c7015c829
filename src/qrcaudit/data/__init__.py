"""Named data sets, users' files, splits and fold-local PCA."""
