"""Incidents planted in real servers, and what perfbpf must say about each."""
