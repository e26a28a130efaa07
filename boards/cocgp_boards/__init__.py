"""Boards, and building and programming their bitstreams."""
