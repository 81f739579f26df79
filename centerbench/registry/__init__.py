"""Finding plugins, and building methods and data sets from their names."""
