"""From image messages to the pictures that the networks see."""
