# One recognised class of one level.

int32 id -1         # Index into the level's list in the ontology; -1 when unknown.
string name         # Empty when unknown.
float32 confidence  # Probability that the label is right, 0 to 1; 0 when unknown.
