"""Offers the reference's rules as twins of the spiking ones."""

from rate_reference import rules as twins

__all__ = ["twins"]
