"""From frames to labels, and the pipeline that joins them to a running case."""
