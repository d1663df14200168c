# One valid combination, as indices. A level that the ontology lacks is -1.

int32 step -1
int32 task -1
int32 activity -1
