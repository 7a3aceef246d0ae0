"""How a worker stays up under load: who gets memory and threads, where work runs, and how long a client may take."""
