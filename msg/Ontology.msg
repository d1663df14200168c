# The classes of the running models. A Label's id is an index into its level's list.

string model_id           # As in WorkflowState.

# Empty for a level that no model answers.
string[] phases
string[] steps
string[] tasks
string[] activities

# The triplet of each activity, in the same order. Empty strings for one that has none.
string[] instruments
string[] verbs
string[] targets

OntologyPath[] paths      # The only combinations of step, task and activity that are ever published.
bool[] transitions        # Whether phase i may lead to phase j, at i * len(phases) + j.
int32 closing_phase -1    # The phase that closes the clamp; -1 if none does.
int32 opening_phase -1
