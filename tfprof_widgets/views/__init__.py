"""DataFrames into Plotly figures and the specs that the front end draws."""
