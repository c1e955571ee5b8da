"""The shipped recipes, installed as ``toxspans.recipes``."""
