"""The bundle: one file with all that a cluster downloads. Its format, and gathering images and packages for it."""
