"""JSON in and out: a strict general decoder, faster ways for its bulky parts, and the encoder of replies."""
