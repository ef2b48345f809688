"""The posterior and the search for the weights. Equations are those of Rasmussen and Williams,
Gaussian Processes for Machine Learning (2006), cited as R&W.
"""
