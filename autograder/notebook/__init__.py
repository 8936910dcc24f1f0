"""Reading a notebook, and the ordered plan of what to run. Nothing here runs any of its code."""
