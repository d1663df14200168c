# Seconds until something ends, counted from the frame that the forecast is for. All are -1 when unknown.

float32 median_s -1.0  # As likely too short as too long.
float32 low_s -1.0     # The 80% interval: it ends sooner than this one time in ten,
float32 high_s -1.0    # and later than this one time in ten.
