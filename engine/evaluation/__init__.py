"""Scoring and comparing skin models."""
