"""The record of a live case, from its journal or from a bag of workflow topics."""
