"""A small reader for each labelling tool and data set that has a layout of its own."""
