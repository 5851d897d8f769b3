"""Video in: cameras, streams, files and folders, all as upright frames with times."""
