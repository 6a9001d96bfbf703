"""Busbar for PySpark. The estimators are in :mod:`busbar.ml`."""
