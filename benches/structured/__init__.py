"""Models from twelve fields, each beside QMDP and a rule of thumb. `fields.py` runs them."""
