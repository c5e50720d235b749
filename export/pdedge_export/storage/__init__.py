"""Zips that may come from anyone, and the cache of compiled code."""
