"""The core's end of the link: two reliable byte streams over a line that may damage bytes."""
