# What is happening in the newest answered frame. Act on it only if it is fresh and STATUS_OK.

std_msgs/Header header    # The source image's, kept in repeats.
float32 frame_age_s -1.0  # Case time since that image arrived; -1 before the first.
string case_id
float64 case_time_s       # Case time of that image.
float64 recording_time_s -1.0  # Its time in a recording that is replayed or analysed; -1 when live.

uint8 STATUS_UNKNOWN=0         # Starting up, or inference failed.
uint8 STATUS_OK=1              # Every recogniser answered.
uint8 STATUS_NO_VIDEO=2        # No frame was answered for video_timeout_s.
uint8 STATUS_UNUSABLE_VIEW=3   # Frozen, black, blown out, outside the body or undecodable.
uint8 STATUS_OUT_OF_DOMAIN=4   # Unlike what at least one bundle was trained on.
uint8 status
string reason             # Why the status is not OK, for people.

Label phase
Label step                # Step and task are held through pauses.
Label task
Label activity            # Unknown unless the frame is effective.
string instrument         # The activity's triplet; empty when unknown.
string verb
string target

uint8 EFFECTIVE_UNKNOWN=0
uint8 EFFECTIVE_YES=1     # An instrument is acting on tissue.
uint8 EFFECTIVE_NO=2
uint8 effective

# This frame's own evidence that blocking fails; -1 where there is none. The verdict is in PringleState.
float32 ineffective_probability -1.0

string model_id           # name@hash of each bundle, comma-separated.
bool validated            # False while a bundle's confidences and domain check are not fitted.
float32 rate_hz           # The most frames that the monitor answers in a second of case time.

# All that is more likely in view than not, the likeliest first. `id` indexes the list under `in_view` in bundle.yaml.
# They are empty too while the frame is unanswered, and for a model that has not learned them.
Label[] instruments
Label[] triplets          # Each is named instrument,verb,target.

string procedure          # The operation that the model was trained on; empty if it names none.
