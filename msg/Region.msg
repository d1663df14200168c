# The patch of tissue whose colour is watched.

uint8 SOURCE_UNKNOWN=0    # No region.
uint8 SOURCE_LEARNED=1    # Predicted by a model that was trained on boxes.
uint8 SOURCE_FIXED=2      # The region_box parameter, or the whole view. Nothing was learned.
uint8 source

# Corners, as fractions of the source image's width and height.
float32 x1
float32 y1
float32 x2
float32 y2

float32[3] colour         # Mean red, green and blue, 0 to 255.
