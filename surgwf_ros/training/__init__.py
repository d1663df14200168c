"""From a data set or a checkpoint to a bundle."""
