"""Labelled pixels as people have them: pictures with masks, patches, tables and rectangles."""
