"""The server process: starting and stopping it, its connections, and its share of the machine."""
