"""Pipelined, saturating fixed-point arithmetic for the core's lanes and for exported circuits."""
