"""One API, served on the local socket and on TCP, and the live page."""
