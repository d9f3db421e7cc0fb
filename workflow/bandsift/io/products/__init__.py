"""Satellites' products as they are delivered, each read as its maker specifies."""
