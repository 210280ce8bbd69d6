"""The charts, and the page and the figure files that show them.

A chart is a template (templates.py) filled with one table of rows (rows.py, curve_rows.py) and one
layout (layouts.py), which places each cell. All are worked out here in advance, so the page's
script only picks and joins them. Users' text goes into values and titles, never into field names or
expressions, which Vega would parse.
"""
