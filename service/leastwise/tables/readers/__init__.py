"""One reader for each format. A format's library is imported only with its reader."""
