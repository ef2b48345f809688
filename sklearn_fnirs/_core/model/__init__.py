"""The one way to fit and to predict, under the estimators and the studies alike."""
