"""Runs whose SQL a real model wrote, kept so that they can be run again without one."""
