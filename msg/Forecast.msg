# What comes next, and when. It is for one level: the phase or, in a model without phases, the coarsest.

std_msgs/Header header    # The source image's, as in WorkflowState.
float32 frame_age_s -1.0  # Case time since that image arrived; -1 before the first.
string case_id
float64 case_time_s       # Case time of that image.

bool known                # Whether the future, below, is given.
string reason             # Why not, for people.

# The present. It is given whenever the level's label is known, even by a model that cannot forecast.
string level              # "phase", "step", "task" or "activity"; empty when unknown.
string[] names            # The level's classes, in the ontology's order; empty when unknown.
float32[] probabilities   # That each of them is the present one.
Label current             # As in WorkflowState.
float32 elapsed_s -1.0    # Time in the current class; -1 when unknown.
bool start_seen           # False if it may have begun unseen, so that elapsed_s is a lower bound.

# The future, weighed over every class that may be the present one.
Label next                    # The likeliest class to follow. Unknown if the operation's end is likelier.
float32[] next_probabilities  # That each class follows; empty when unknown.
float32 end_probability -1.0  # That none does, because the operation ends; -1 when unknown.
TimeLeft current_left         # Until the present class ends.
TimeLeft case_left            # Until the operation ends.
