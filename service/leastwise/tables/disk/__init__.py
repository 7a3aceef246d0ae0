"""Files on disk, which may be larger than memory."""
