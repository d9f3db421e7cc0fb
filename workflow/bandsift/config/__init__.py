"""The study's settings: what they may be, and how a user's merge over the shipped ones."""
